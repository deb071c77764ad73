package sources

import (
	"bytes"
	"fmt"
)

// refuseJoined finds files that were put end to end. The last one's footer can fit the first one's data, and the
// other rows would then be lost. A file begins and ends with its magic, so a seam shows it twice, in the bytes
// from start to end, which lie between what the footer lists and the footer. Whole files have few such bytes.
func refuseJoined(file File, format, magic string, start, end int64) error {
	seam := []byte(magic + magic)
	window := make([]byte, min(max(end-start, 0), 64<<10))
	for at := max(start, 0); end-at >= int64(len(seam)); at += int64(len(window) - len(seam) + 1) {
		window = window[:min(int64(len(window)), end-at)]
		if _, err := file.Data.ReadAt(window, at); err != nil {
			return fmt.Errorf("reading the bytes before its footer: %w", err)
		}
		if bytes.Contains(window, seam) {
			return fmt.Errorf("it is several %s files end to end, as cat or getmerge leaves them: load the files that it was made of", format)
		}
	}
	return nil
}
