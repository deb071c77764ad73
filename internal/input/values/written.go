package values

import (
	"errors"
	"strings"
	"time"
)

// written is a date and time as a text gives it.
type written struct {
	year, month, day, yearDay  int
	hour, minute, second, nano int
	hourLetter                 byte
	half                       int // 1 for AM and 2 for PM
	weekday                    int // from 1 for Sunday

	hasOffset bool
	offset    int    // in seconds
	zone      string // a name or an ID
}

var (
	months   = strings.Fields("January February March April May June July August September October November December")
	weekdays = strings.Fields("Sunday Monday Tuesday Wednesday Thursday Friday Saturday")

	errNoSuchTime = errors.New("is not a real date or time")
)

// read takes the front of a text apart, and returns the rest.
func (l layout) read(text string, w *written) (_ string, ok bool) {
	for i := range l {
		switch e := &l[i]; {
		case e.most > 0:
			if text, ok = e.readNumber(text, w); ok && e.letter == 's' && !l[i+1:].has("Sn") {
				text = w.readFraction(text)
			}
		case e.letter == '[':
			text, ok = e.readSection(text, w), true
		case e.literal == " ": // which may pad a short number
			text, ok = strings.TrimLeft(text, " "), strings.HasPrefix(text, " ")
		case e.literal == "." && i+1 < len(l) && l[i+1].letter == 'S' && strings.HasPrefix(text, ","),
			e.literal == "," && i+1 < len(l) && l[i+1].letter == 'S' && strings.HasPrefix(text, "."):
			text, ok = text[1:], true
		case e.letter == 0:
			text, ok = strings.CutPrefix(text, e.literal)
		default:
			text, ok = e.readWord(text, w)
		}
		if !ok {
			return "", false
		}
	}
	return text, true
}

// readSection takes brackets as SimpleDateFormat does if the text has them too, and else as a part that may be left out.
func (e *element) readSection(text string, w *written) string {
	before := *w
	inside, bracketed := strings.CutPrefix(text, "[")
	if bracketed && len(e.section) > 0 && e.section[0].literal == "[" {
		inside, bracketed = text, false
	}
	rest, ok := e.section.read(inside, w)
	if ok && bracketed {
		rest, ok = strings.CutPrefix(rest, "]")
	}
	if !ok {
		*w = before
		return text
	}
	return rest
}

func (e *element) readNumber(text string, w *written) (string, bool) {
	size := min(leadingDigits(text)-e.reserved, e.most)
	if size < e.least {
		return "", false
	}
	number, ok := numberOf(text[:size]), true
	switch e.letter {
	case 'y', 'u':
		if w.year = number; size == 2 && number < 69 {
			w.year += 2000
		} else if size == 2 {
			w.year += 1900
		}
	case 'M', 'L':
		w.month, ok = number, number > 0
	case 'd':
		w.day, ok = number, number > 0
	case 'D':
		w.yearDay, ok = number, number > 0
	case 'm':
		w.minute = number
	case 's':
		w.second = number
	case 'S': // as a fraction and as SimpleDateFormat's milliseconds, three digits mean the same
		w.nano, ok = nanosOf(text[:size]), size == e.count || size == 3
	case 'n':
		w.nano = number
	default:
		w.hour, w.hourLetter = number, e.letter
	}
	return text[size:], ok
}

func numberOf(digits string) (number int) {
	for i := range len(digits) {
		number = 10*number + int(digits[i]-'0')
	}
	return number
}

func nanosOf(fraction string) int {
	nanos := numberOf(fraction)
	for range 9 - len(fraction) {
		nanos *= 10
	}
	return nanos
}

// readFraction takes a fraction of a second that the layout does not speak of.
func (w *written) readFraction(text string) string {
	if len(text) < 2 || (text[0] != '.' && text[0] != ',') {
		return text
	}
	size := leadingDigits(text[1:])
	if size == 0 || size > 9 {
		return text
	}
	w.nano = nanosOf(text[1 : 1+size])
	return text[1+size:]
}

func (e *element) readWord(text string, w *written) (rest string, ok bool) {
	switch e.letter {
	case 'M', 'L':
		w.month, rest = cutName(text, months)
		return rest, w.month > 0
	case 'E':
		w.weekday, rest = cutName(text, weekdays)
		return rest, w.weekday > 0
	case 'a':
		w.half, rest = cutName(text, []string{"AM", "PM"})
		return rest, w.half > 0
	}
	if offset, rest, ok := cutOffset(text); ok {
		w.offset, w.hasOffset = offset, true
		return rest, true
	}
	w.zone, rest = cutZoneName(text)
	return rest, w.zone != "" && strings.IndexByte("zVZ", e.letter) >= 0
}

// cutName returns which name, from 1, a text begins with, in whole or by its first three letters.
func cutName(text string, names []string) (number int, rest string) {
	for i, name := range names {
		for _, form := range [...]string{name, name[:min(len(name), 3)]} {
			if len(text) >= len(form) && strings.EqualFold(text[:len(form)], form) {
				return i + 1, text[len(form):]
			}
		}
	}
	return 0, text
}

// local returns what the clock and the calendar show, as a time in UTC. What the text leaves out is as in Java's epoch.
func (w *written) local() (time.Time, error) {
	hour, twelveHours := w.hour, w.hourLetter == 'h' || w.hourLetter == 'K'
	switch {
	case w.month > 12 || w.minute > 59 || w.second > 59 || hour > 24 || (w.hourLetter == 'K' && hour > 11):
		return time.Time{}, errNoSuchTime
	case w.hourLetter == 'h' && hour >= 12 && w.half == 0:
		return time.Time{}, errors.New("has an hour that hh cannot tell without AM or PM: the hour from 0 to 23 is HH")
	case twelveHours && hour <= 12:
		hour = hour%12 + 12*max(w.half-1, 0)
	case w.hourLetter == 'k':
		hour %= 24
	case twelveHours, hour == 24 && w.minute+w.second+w.nano > 0:
		return time.Time{}, errNoSuchTime
	}
	if w.half != 0 && w.hourLetter != 0 && hour%24/12 != w.half-1 {
		return time.Time{}, errors.New("has an hour that disagrees with its AM or PM: the hour from 1 to 12 is hh")
	}
	date := time.Date(w.year, time.Month(max(w.month, 1)), max(w.day, 1), 0, 0, 0, 0, time.UTC)
	if w.yearDay > 0 {
		date = time.Date(w.year, time.January, w.yearDay, 0, 0, 0, 0, time.UTC)
	}
	if year, month, day := date.Date(); year != w.year || (w.month > 0 && int(month) != w.month) || (w.day > 0 && day != w.day) {
		return time.Time{}, errNoSuchTime
	}
	if w.weekday > 0 && w.day+w.yearDay > 0 && int(date.Weekday()) != w.weekday-1 {
		return time.Time{}, errors.New("has another day of the week than " + date.Format(time.DateOnly) + ", which is a " + date.Weekday().String())
	}
	return date.Add(time.Duration(hour*3600+w.minute*60+w.second)*time.Second + time.Duration(w.nano)), nil
}
