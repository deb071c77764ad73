package loader

import "github.com/hbulk/hbulk/internal/job/jobdir"

// Intended returns the IDs of the files that a load may have been sent for. One that does not count as loaded
// can be in the table all the same, since it counts only with evidence.
func (j *Journal) Intended() (map[string]bool, error) {
	ids := map[string]bool{}
	for number := range j.next {
		sent, err := jobdir.Read[intent](j.dir, j.name(number, "intent"))
		if err != nil {
			return nil, err
		}
		if sent == nil {
			continue
		}
		for _, p := range sent.Pieces {
			ids[p.Content.ID] = true
		}
	}
	return ids, nil
}
