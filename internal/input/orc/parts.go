package orc

// Part is some rows of one stripe.
type Part struct {
	Rows int64

	stripe     stripe
	firstGroup int64
	firstRow   int64
}

// Parts returns the rows that belong to a range of the file's bytes. Ranges that cover the file share
// out each row once. A stripe with an index is divided in proportion, so that workers can share a large one.
func (file *File) Parts(start, end int64) (parts []Part) {
	for _, s := range file.stripes {
		groupRows := file.groupRows
		if groupRows == 0 || s.indexSize == 0 {
			groupRows = max(s.rows, 1)
		}
		groups := (s.rows + groupRows - 1) / groupRows
		groupAt := func(offset int64) int64 {
			if offset >= s.offset+s.size() {
				return groups
			}
			share := float64(max(offset-s.offset, 0)) / float64(s.size())
			return min(int64(share*float64(groups)+0.5), groups)
		}
		if first, last := groupAt(start), groupAt(end); first < last {
			parts = append(parts, Part{min(last*groupRows, s.rows) - first*groupRows, s, first, first * groupRows})
		}
	}
	return parts
}

// positions is an entry of a column's index. Each of its streams takes some of the numbers, in turn.
type positions struct {
	numbers []int64
	taken   int
}

func (p *positions) next() int64 {
	if p.taken++; p.taken > len(p.numbers) {
		return 0
	}
	return p.numbers[p.taken-1]
}

// seeker is a stream or its decoder.
type seeker interface{ seek(*positions) }

// readPositions returns an entry of an index, which has no numbers if the index lacks it.
func (file *File) readPositions(index span, group int64, column string) (*positions, error) {
	const maxEntrySize = 256 // of its positions, of which no column has more than a dozen
	at, entry := &positions{}, int64(-1)
	return at, file.withMessage(index, "the index of "+column, func(message []byte) error {
		return eachField(message, func(f field) error {
			if f.number != 1 {
				return nil
			}
			if entry++; entry != group {
				return nil
			}
			return eachField(f.bytes, func(f field) error {
				if f.number != 1 || len(f.bytes)+len(at.numbers) > maxEntrySize {
					return nil
				}
				return f.appendTo(&at.numbers)
			})
		})
	})
}
