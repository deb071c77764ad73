package sources

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"path"
	"slices"
	"strings"
)

// frontSize is how much of a file's start tells what it is.
const frontSize = 4096

func hasMagic(front []byte, magic string) bool {
	// Text can begin with the letters of a magic, but then no zero byte follows soon.
	return bytes.HasPrefix(front, []byte(magic)) && (magic[0] < 'A' || magic[0] > 'Z' || bytes.IndexByte(front[:min(len(front), 256)], 0) >= 0)
}

// typedFormatOf returns the typed format that begins with these bytes, if any.
func typedFormatOf(front []byte) string {
	for _, f := range formats() {
		if slices.ContainsFunc(f.magics, func(magic string) bool { return hasMagic(front, magic) }) || (f.begins != nil && f.begins(front)) {
			return f.name
		}
	}
	return ""
}

// neverEmpty returns the compression or typed format that a name's extension promises, if any. These
// take some bytes to say that there are no records.
func neverEmpty(name string) string {
	extension := strings.ToLower(path.Ext(name))
	for _, c := range compressions {
		if slices.Contains(c.extensions, extension) && extension != ".lzo_deflate" && extension != ".sz" { // which some writers leave empty
			return c.name
		}
	}
	if f, _ := formatNamed(strings.TrimPrefix(extension, ".")); f.typed && !f.private && f.name != "orc" { // which Hive leaves empty
		return f.name
	}
	return ""
}

// sniff sets the layout's format, compression and need for transcoding.
func sniff(file File, options *Options, layout *Layout) error {
	if kind := neverEmpty(file.Name); file.Size == 0 && kind != "" {
		return fmt.Errorf("it has 0 bytes, which no %s file has, so it was cut short: write it again, or remove it if it is meant to be empty", kind)
	}
	front := make([]byte, min(file.Size, frontSize))
	if n, err := file.Data.ReadAt(front, 0); n < len(front) {
		return err
	}
	if layout.Format = cmp.Or(strings.ToLower(options.Format), typedFormatOf(front)); layout.Format == "" && isTextlikeORC(file, front) {
		layout.Format = "orc"
	}
	if !layout.IsText() {
		return nil
	}
	var err error
	if layout.Compression = compressionOf(front); layout.Compression == "" {
		layout.Compression, err = findBlockStream(file, front)
	}
	if err == nil && layout.Compression != "" {
		front, err = readHead(file, options, layout, frontSize)
	}
	if err != nil {
		return err
	}
	if err := refuseBinary(file.Name, front, options, layout); err != nil {
		return err
	}
	decoder, err := options.decoder()
	if err != nil {
		return err
	}
	isUTF16 := bytes.HasPrefix(front, []byte("\xff\xfe")) || bytes.HasPrefix(front, []byte("\xfe\xff"))
	if bytes.HasPrefix(front, []byte(byteOrderMark)) {
		layout.DataStart = int64(len(byteOrderMark))
	} else {
		layout.Transcoded = decoder != nil || (isUTF16 && !options.rawBytes())
	}
	if named := layout.Format; named == "" || named == OpenTSDB {
		if layout.Format, err = textFormat(file, options, layout); named != "" && !strings.HasPrefix(layout.Format, "json") {
			layout.Format = named
		}
	}
	return err
}

func textFormat(file File, options *Options, layout *Layout) (string, error) {
	head, err := readHead(file, options, layout, 4096)
	for range options.SkipLines {
		_, head, _ = bytes.Cut(head, []byte("\n"))
	}
	seen := clues{textExtension(file.Name), bytes.TrimSpace(head), options.Separator != "" || len(options.Fields) > 0 || options.hasDelimitedDialect()}
	for _, f := range formats() {
		if f.knows != nil && f.knows(seen) {
			return f.name, err
		}
	}
	return "csv", err
}

// textExtension returns a name's extension, looking past that of its compression.
func textExtension(name string) string { return strings.ToLower(path.Ext(PlainName(name))) }

// PlainName returns a file's name without the extensions that promise a compression.
func PlainName(name string) string {
	for _, c := range compressions {
		if extension := path.Ext(name); slices.Contains(c.extensions, strings.ToLower(extension)) {
			return PlainName(strings.TrimSuffix(name, extension))
		}
	}
	return name
}

// readHead returns up to size bytes of text from the layout's DataStart.
func readHead(file File, options *Options, layout *Layout, size int) ([]byte, error) {
	text, err := openText(file, options, layout, layout.DataStart)
	if err != nil {
		return nil, err
	}
	defer text.Close()
	head, err := io.ReadAll(io.LimitReader(text, int64(size)))
	if errors.Is(err, io.ErrUnexpectedEOF) {
		err = fmt.Errorf("its %s data is cut short", layout.Compression)
	} else if err != nil && layout.Compression != "" {
		err = fmt.Errorf("reading %s data: %w", layout.Compression, err)
	}
	return head, err
}
