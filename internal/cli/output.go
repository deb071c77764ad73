package cli

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"io"
	"slices"
	"strings"
	"syscall"

	"github.com/hbulk/hbulk/internal/job/message"
)

// errPipeClosed is not syscall.EPIPE, which a broken connection gives too.
var errPipeClosed = errors.New("standard output was closed by its reader")

// standardOutput is the only source of errPipeClosed.
type standardOutput struct{ file io.Writer }

func (o standardOutput) Write(text []byte) (int, error) {
	n, err := o.file.Write(text)
	if errors.Is(err, syscall.EPIPE) {
		err = errPipeClosed
	}
	return n, err
}

// unlessPipeClosed returns nil if all that went wrong is that a reader such as head has seen enough.
func unlessPipeClosed(err error) error {
	if err != nil && onlyPipeClosed(err) {
		return nil
	}
	return err
}

// onlyPipeClosed looks at every cause, where errors.Is would be content with one.
func onlyPipeClosed(err error) bool {
	all := message.Causes(err)
	if len(all) == 0 {
		return errors.Is(err, errPipeClosed)
	}
	return !slices.ContainsFunc(all, func(cause error) bool { return !onlyPipeClosed(cause) })
}

// Show prints the result of a verb that only prints, as JSON or as the text that describe writes.
// Its reader need not read all of it.
func Show[Result any](a *App, result Result, describe func(io.Writer, Result)) error {
	if !a.json {
		return unlessPipeClosed(printText(a.stdout, result, describe))
	}
	var shown bytes.Buffer
	if err := printJSON(&shown, result); err != nil {
		return err
	}
	a.lock.Lock()
	defer a.lock.Unlock()
	a.shown = shown.Bytes()
	return nil
}

// printShown prints what Show has kept. It stays one value if the verb has failed since: an object
// gets the failure's fields, and a list goes into the failure as "result".
func printShown(w io.Writer, shown []byte, o outcome) error {
	if o.Code == "" {
		_, err := w.Write(shown)
		return err
	}
	var fields map[string]json.RawMessage
	if json.Unmarshal(shown, &fields) != nil {
		fields = map[string]json.RawMessage{"result": shown}
	}
	failure, err := json.Marshal(o)
	if err == nil {
		err = json.Unmarshal(failure, &fields)
	}
	return cmp.Or(err, printJSON(w, fields))
}

func printJSON[Result any](w io.Writer, result Result) error {
	encoder := json.NewEncoder(w)
	encoder.SetIndent("", "  ")
	encoder.SetEscapeHTML(false)
	return encoder.Encode(result)
}

func printText[Result any](w io.Writer, result Result, describe func(io.Writer, Result)) error {
	var text strings.Builder
	describe(&text, result)
	_, err := io.WriteString(w, text.String())
	return err
}
