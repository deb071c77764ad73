package siteconf

import (
	"bytes"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/text/encoding/ianaindex"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// These bound what a mistake in the files can cost.
const (
	maxIncludeDepth = 16
	maxFiles        = 1000
	maxBytes        = 32 << 20 // of all files, and again of all expanded values
)

// entry is a property as a file gives it.
type entry struct {
	name, value     string
	hasValue, final bool
}

// reader turns site files into entries.
type reader struct {
	folders []string // where includes are looked for, as on Java's class path
	paths   []string // read so far
	bytes   int
}

func (r *reader) readSiteFile(path string) ([]entry, error) { return r.read([]string{path}) }

// read returns the entries of the last file in a chain of includes.
func (r *reader) read(chain []string) (entries []entry, err error) {
	path := chain[len(chain)-1]
	decoder, err := r.open(path)
	if err == nil {
		entries, err = r.readElements(decoder, chain)
	}
	if err != nil {
		return nil, fmt.Errorf("reading %s: %w", path, err)
	}
	return entries, nil
}

func (r *reader) open(path string) (*xml.Decoder, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	text, err := io.ReadAll(io.LimitReader(file, maxBytes+1))
	if err != nil {
		return nil, err
	}
	entities := declaredEntities(text)
	r.paths, r.bytes = append(r.paths, path), r.bytes+len(text)
	for name, value := range entities {
		r.bytes += len(value) * bytes.Count(text, []byte("&"+name+";"))
	}
	switch {
	case len(r.paths) > maxFiles || r.bytes > maxBytes:
		return nil, fmt.Errorf("the site files and their includes are more than %d files or %d MiB", maxFiles, maxBytes>>20)
	case len(bytes.TrimSpace(text)) == 0:
		return nil, errors.New("it is empty")
	}
	decoder := xml.NewDecoder(transform.NewReader(bytes.NewReader(text), unicode.BOMOverride(transform.Nop)))
	decoder.Entity, decoder.CharsetReader = entities, toUTF8
	return decoder, nil
}

func toUTF8(charset string, text io.Reader) (io.Reader, error) {
	if name := strings.ToUpper(charset); strings.HasPrefix(name, "UTF-16") || name == "UTF8" || name == "ASCII" {
		return text, nil // UTF-16 has been converted by its byte order mark
	}
	encoding, err := ianaindex.IANA.Encoding(charset)
	if encoding == nil || err != nil {
		return nil, errors.New("this encoding is not known: save the file as UTF-8")
	}
	return encoding.NewDecoder().Reader(text), nil
}

var plainEntity = regexp.MustCompile(`<!ENTITY\s+([\w.-]+)\s+(?:"([^"<&]*)"|'([^'<&]*)')\s*>`)

// declaredEntities returns those that stand for plain text. The use of any other is an error.
func declaredEntities(text []byte) map[string]string {
	const most = 100
	entities := map[string]string{}
	for _, parts := range slices.Backward(plainEntity.FindAllSubmatch(text, most)) { // the first of a name counts
		entities[string(parts[1])] = string(parts[2]) + string(parts[3])
	}
	return entities
}

// readElements reads to the end of the current element, or of the file. Properties count at any depth.
func (r *reader) readElements(decoder *xml.Decoder, chain []string) (entries []entry, err error) {
	for depth := 0; depth >= 0; {
		token, err := decoder.Token()
		if errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return nil, err
		}
		var more []entry
		switch element := token.(type) {
		case xml.EndElement:
			depth--
		case xml.StartElement:
			switch element.Name.Local {
			case "property":
				more, err = readProperty(decoder, element)
			case "include":
				more, err = r.readInclude(decoder, element, chain)
			default:
				depth++
			}
		}
		if err != nil {
			return nil, err
		}
		entries = append(entries, more...)
	}
	return entries, nil
}

// readProperty returns no entry for a property without a name. An element wins over an attribute, unless it is empty.
func readProperty(decoder *xml.Decoder, start xml.StartElement) ([]entry, error) {
	var p struct {
		ShortName  string   `xml:"name,attr"`
		ShortValue *string  `xml:"value,attr"`
		ShortFinal string   `xml:"final,attr"`
		Name       string   `xml:"name"`
		Values     []string `xml:"value"`
		Final      *string  `xml:"final"`
	}
	if err := decoder.DecodeElement(&p, &start); err != nil {
		return nil, err
	}
	e := entry{name: p.ShortName, final: p.ShortFinal == "true"}
	if p.Name != "" {
		e.name = strings.TrimSpace(p.Name)
	}
	if p.ShortValue != nil {
		e.value, e.hasValue = *p.ShortValue, true
	}
	for _, value := range p.Values {
		if value != "" {
			e.value, e.hasValue = value, true
		}
	}
	if p.Final != nil {
		e.final = *p.Final == "true"
	}
	if e.name == "" {
		return nil, nil
	}
	return []entry{e}, nil
}

// readInclude returns the entries of the file that an xi:include names, or else those of its xi:fallback.
func (r *reader) readInclude(decoder *xml.Decoder, start xml.StartElement, chain []string) ([]entry, error) {
	i := slices.IndexFunc(start.Attr, func(a xml.Attr) bool { return a.Name.Local == "href" })
	if i < 0 {
		return nil, decoder.Skip()
	}
	href := start.Attr[i].Value
	path, err := r.find(href, chain)
	switch {
	case err != nil:
		return nil, err
	case path == "":
		return r.readFallback(decoder, href, chain)
	case slices.Contains(chain, path):
		return nil, fmt.Errorf("%s includes itself", path)
	case len(chain) > maxIncludeDepth:
		return nil, fmt.Errorf("includes are more than %d deep", maxIncludeDepth)
	}
	entries, err := r.read(append(slices.Clip(chain), path))
	if err != nil {
		return nil, err
	}
	return entries, decoder.Skip()
}

func (r *reader) readFallback(decoder *xml.Decoder, href string, chain []string) ([]entry, error) {
	for {
		token, err := decoder.Token()
		if err != nil {
			return nil, err
		}
		switch element := token.(type) {
		case xml.EndElement:
			return nil, fmt.Errorf("it includes %q, which is missing, and has no xi:fallback", href)
		case xml.StartElement:
			if element.Name.Local == "fallback" {
				entries, err := r.readElements(decoder, chain)
				if err != nil {
					return nil, err
				}
				return entries, decoder.Skip()
			}
			if err := decoder.Skip(); err != nil {
				return nil, err
			}
		}
	}
}

// find returns the path of an included file, or "" if there is none.
func (r *reader) find(href string, chain []string) (string, error) {
	if address, err := url.Parse(href); err == nil && address.Scheme == "file" {
		href = address.Path + address.Opaque
	} else if err == nil && address.Host != "" {
		return "", fmt.Errorf("it includes a %s URL, and only files on this machine are read: save a copy, and include that", address.Scheme)
	}
	folders := slices.Concat([]string{filepath.Dir(chain[0])}, r.folders, []string{filepath.Dir(chain[len(chain)-1])})
	if filepath.IsAbs(href) {
		folders = []string{"/"}
	}
	for _, folder := range folders {
		// The path is not cleaned, because ".." leads elsewhere from a folder that is a link, as /etc/hadoop/conf often is.
		path := strings.TrimSuffix(folder, "/") + "/" + strings.TrimPrefix(href, "/")
		if _, err := os.Stat(path); err == nil || errors.Is(err, os.ErrPermission) {
			return path, nil
		}
	}
	return "", nil
}
