package sources

import (
	"bytes"
	"errors"
	"fmt"
	"path"
	"strings"
	"unicode/utf8"
)

// This file keeps bytes that are no text from being read as text.

const (
	saveAsText = "save it as CSV, JSON Lines or Parquet"
	unpack     = "unpack it, and load the files in it"
	recompress = "decompress it, or compress it with gzip or zstd"
)

// foreignKind is a kind of file that people mistake for input.
type foreignKind struct {
	at           int
	magic        string
	name, advice string
}

var foreignKinds = []foreignKind{
	{0, "PK\x03\x04", "a zip archive or an Excel workbook", "unpack an archive, and save a workbook as CSV"},
	{0, "PK\x05\x06", "an empty zip archive", "leave it out"},
	{0, "\xd0\xcf\x11\xe0", "an Excel workbook or another Office file", saveAsText},
	{257, "ustar\x00", "a tar archive", unpack},
	{257, "ustar  \x00", "a tar archive", unpack},
	{0, "7z\xbc\xaf\x27\x1c", "a 7-Zip archive", unpack},
	{0, "Rar!\x1a\x07", "a RAR archive", unpack},
	{0, "\x1f\x9d", "compressed with the compress command", recompress},
	{0, "\x5d\x00\x00", "compressed in the old LZMA format", recompress},
	{0, "LZIP\x01", "compressed with lzip", recompress},
	{0, "\x82SNAPPY\x00", "a stream of snappy-java", recompress},
	{0, "LZ4Block", "a block stream of lz4-java", recompress},
	{0, "PARE", "encrypted Parquet", "write it again without encryption"},
	{0, "RCF\x01", "an RCFile of Hive", "have Hive store it as ORC or Parquet"},
	{0, "SQLite format 3\x00", "an SQLite database", saveAsText},
	{0, "PGDMP", "an archive of pg_dump", "restore it, and write the table with COPY"},
	{0, "PGCOPY\n\xff", "PostgreSQL's binary COPY format", "write it as text or CSV"},
	{0, "DATABLK*", "an HFile", "hand its folder to bulkload load"},
	{0, "DATABLKE", "an HFile", "hand its folder to bulkload load"},
	{0, "%PDF-", "a PDF document", saveAsText},
	{0, "\x89HDF\r\n", "an HDF5 file", saveAsText},
	{0, "\x89PNG\r\n", "a PNG image", "leave it out with --exclude"},
	{0, "\xff\xd8\xff", "a JPEG image", "leave it out with --exclude"},
	{0, "\x7fELF", "a program", "leave it out with --exclude"},
}

// bareCompressions are extensions whose data, without its framing, can look much like text.
var bareCompressions = map[string]string{".snappy": "Snappy", ".deflate": "deflate", ".lzo": "LZO", ".lzo_deflate": "LZO", ".br": "Brotli"}

// refuseBinary fails unless the first bytes of a file, once decompressed, can be text.
func refuseBinary(name string, front []byte, options *Options, layout *Layout) error {
	it, typed := "it", typedFormatOf(front)
	if layout.Compression != "" {
		it = fmt.Sprintf("what its %s data holds", layout.Compression)
	}
	for _, kind := range foreignKinds {
		if len(front) > kind.at && hasMagic(front[kind.at:], kind.magic) {
			return fmt.Errorf("%s is %s, which cannot be read: %s", it, kind.name, kind.advice)
		}
	}
	promised := bareCompressions[strings.ToLower(path.Ext(name))]
	switch inner := compressionOf(front); {
	case typed != "" && layout.Compression != "":
		return fmt.Errorf("%s has the format %s, which cannot be read while it is compressed as a whole: decompress it", it, typed)
	case typed != "":
		return fmt.Errorf("its format is %s, and not %s: load it with bulkload run, and without --format", typed, layout.Format)
	case inner != "":
		return fmt.Errorf("%s is compressed again, with %s: decompress it once", it, inner)
	case promised != "" && layout.Compression == "" && len(front) > 0:
		return fmt.Errorf("its name says %s, but it is damaged, cut short, or in a framing that cannot be read: %s; if it is plain text, rename it", promised, recompress)
	case options.rawBytes() || isWideText(front, options):
		return nil
	}
	if charset := unmarkedUTF16(front); charset != "" {
		return errors.New("it looks like UTF-16 without a byte order mark: give --charset " + charset)
	}
	if looksBinary(front, options.Separator) {
		return fmt.Errorf("%s is binary data of no known format, or is damaged: %s; if it is text with binary values, give --charset bytes", it, saveAsText)
	}
	return nil
}

// isWideText reports whether characters are known to take two or four bytes, which can be any.
func isWideText(front []byte, options *Options) bool {
	charset := strings.ToLower(options.Charset)
	return beginsWith("\xff\xfe", "\xfe\xff")(front) || strings.Contains(charset, "utf-16") || strings.Contains(charset, "utf16") || strings.Contains(charset, "2022")
}

// unmarkedUTF16 returns the charset in which a file begins with four characters of ASCII, if it is UTF-16.
func unmarkedUTF16(front []byte) string {
	for at, charset := range []string{"utf-16le", "utf-16be"} {
		fits := len(front) >= 8
		for i := 0; fits && i < 8; i += 2 {
			fits = front[i+at] >= '\t' && front[i+at] < utf8.RuneSelf && front[i+1-at] == 0
		}
		if fits {
			return charset
		}
	}
	return ""
}

// looksBinary allows text a stray control character. One in 18 bytes of compressed data is one, and
// the headers of binary formats are full of zeros.
func looksBinary(front []byte, separator string) bool {
	firstLine, _, _ := bytes.Cut(front, []byte("\n"))
	if odd := oddControls(firstLine, separator); odd >= 3 && odd*4 >= len(firstLine) {
		return true
	}
	odd := oddControls(front, separator)
	return odd >= 2 && odd*64 >= len(front) && !isUTF8(front)
}

// oddControls counts the control characters that are no white space, and none of Hive's or ASCII's separators.
func oddControls(text []byte, separator string) (count int) {
	for _, b := range text {
		if (b == 0 || (b >= 0x0e && b <= 0x1a)) && strings.IndexByte(separator, b) < 0 {
			count++
		}
	}
	return count
}

// isUTF8 allows for a last character that is cut off.
func isUTF8(front []byte) bool {
	for cut := range min(utf8.UTFMax, len(front)) {
		if utf8.Valid(front[:len(front)-cut]) && !utf8.FullRune(front[len(front)-cut:]) {
			return true
		}
	}
	return len(front) == 0
}

func isPlainText(front []byte) bool { return isUTF8(front) && oddControls(front, "") == 0 }
