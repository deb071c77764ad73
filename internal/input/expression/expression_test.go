package expression

import (
	"fmt"
	"strings"
	"testing"

	"github.com/hbulk/hbulk/internal/input/values"
)

// row has each field's type and text.
type row map[string][2]string

var sample = row{
	"name": {"string", "Zoë Ünal"}, "mail": {"string", " A@Example.COM"}, "none": {"string", ""}, "digits": {"string", "42"},
	"tags": {"string", `["a", "b", null, 3]`}, "unit price": {"decimal", "2.50"}, "a.b": {"int32", "5"}, "a.0.c": {"string", "deep"},
	"qty": {"int32", "7"}, "zero": {"int64", "0"}, "big": {"int64", "9223372036854775807"}, "least": {"int64", "-9223372036854775808"},
	"odd": {"int64", "9007199254740993"}, "noInt": {"int64", " "}, "badInt": {"int16", "70000"},
	"price": {"decimal", "19.90"}, "wide": {"decimal", "-12345678901234567890123456789012345678"}, "vast": {"decimal", "1e5000"},
	"ratio": {"float64", "0.5"}, "small": {"float32", "0.1"}, "nan": {"float64", "NaN"}, "huge": {"float64", "1e308"},
	"ok": {"bool", "yes"}, "noBool": {"bool", ""}, "raw": {"hex", "00ff"}, "count": {"int16", "2"},
	"at": {"time", "2026-03-29T23:30:05.250Z"}, "day": {"date:dd.MM.yyyy", "31.01.2026"}, "long": {"string", strings.Repeat("ab,", 100_000)},
}

func (r row) scope() Scope {
	return Scope{File: new("hdfs://nn/in/part-7.csv"), Field: func(name string) (Field, error) {
		field, ok := r[name]
		if !ok {
			return Field{}, fmt.Errorf("no field %q", name)
		}
		t, err := values.ParseType(field[0])
		decoder := NewDecoder(values.Text, t)
		return Field{decoder.Kind, func() (Value, error) { return decoder.Decode([]byte(field[1])) }}, err
	}}
}

// outcome returns a result as text, or an error after "usage: " or "row: ".
func (r row) outcome(text string) string {
	parsed, err := Parse(text)
	if err != nil {
		return "usage: " + err.Error()
	}
	program, err := parsed.Formula(r.scope())
	if err != nil {
		return "usage: " + err.Error()
	}
	switch result, err := program.Run(); {
	case err != nil:
		return "row: " + err.Error()
	case result == nil:
		return "nil"
	default:
		return textOf(result)
	}
}

// check takes lines of an expression, " => ", and its outcome. Of an error, a part is enough.
func check(t *testing.T, lines string) {
	t.Helper()
	for line := range strings.Lines(strings.TrimSpace(lines)) {
		text, want, _ := strings.Cut(strings.TrimSpace(line), " =>")
		got, want := sample.outcome(text), strings.TrimSpace(want)
		stage, part, isError := strings.Cut(want, ": ")
		if got != want && (!isError || !strings.HasPrefix(got, stage+": ") || !strings.Contains(got, part)) {
			t.Errorf("%.200s\n got %.300s\nwant %s", text, got, want)
		}
	}
}

func TestNumbersKeepTheirDigits(t *testing.T) {
	check(t, `
		odd + 2 => 9007199254740995
		odd == 9007199254740992 => false
		odd / 1 => 9007199254740993
		odd > 9007199254740992.5 => true
		odd * ratio => row: cannot keep its digits
		float(odd) * ratio => 4503599627370496
		big + 1 => row: big + 1, with 9223372036854775807 and 1: the result does not fit in an int64
		decimal(big) + 1 => 9223372036854775808
		least - 1 => row: does not fit
		-least => row: does not fit
		abs(least) => row: does not fit
		least * -1 => row: does not fit
		-1 * least => row: does not fit
		big * 2 => row: does not fit
		least % -1 => 0
		9223372036854775807 + 1 => usage: does not fit
		9223372036854775808 => usage: out of range
		qty / zero => row: division by zero
		qty % zero => row: division by zero
		price % zero => row: division by zero
		ratio / zero => row: division by zero
		1 / 0 => usage: division by zero
		huge * 10 => row: no number that a float64 holds
		(-ratio) ** ratio => row: no number
		0.1 + 0.2 => 0.3
		1_000.5e1 => 10005
		"é" != "" ? 0.12345678901234567890123 : 1 => 0.12345678901234567890123
		price * qty => 139.30
		price * 1.19 => 23.6810
		price - 19.9 => 0.00
		-(price - price) => 0.00
		price == 19.9 => true
		price in [1, 19.9] => true
		qty in [7.0] => true
		price / 2 => 9.95
		7.50 / 3 => 2.50
		100 / 10 => 10
		0 / 7 => 0
		qty / 2 => 3.5
		2 / 3 => 0.6666666666666666666666666666666667
		wide + 1 => -12345678901234567890123456789012345677
		wide / 1024 => -12056327051986882705198688270519868.826171875
		price % 3 => 1.90
		-qty % 4 => -3
		2 ** 64 => 18446744073709551616
		2 ^ -2 => 0.25
		qty ** least => row: exponent is beyond
		wide ** 100 => row: more than the 1000 digits
		vast + 1 => row: more than the 1000 digits
		4 ** ratio => 2
		small == 0.1 => true
		small + 1 - ratio => 0.6000000000000001
		nan < 1 || nan >= 1 || nan == nan => false
		max(nan, 1) => NaN
		min(qty, price) + max(1, 2) => 9
		max("a", "b") => b
		round(2.5) + round(-2.5) + round(ratio) => 1
		round(2.675, 2) => 2.68
		round(0.004, 2) => 0.00
		round(0.005, 2) => 0.01
		round(1250, -2) => 1300
		round(ratio, 2) => 0.50
		floor(-0.5) => -1
		ceil(0.001) + ceil(price) + floor(price) => 40
		ceil(ratio) + floor(ratio) + abs(-ratio) + abs(-price) => 21.4
		int(-price) + int(ratio) + int(digits) + +int(qty) => 30
		int(wide) => row: does not fit
		int(huge) => row: does not fit
		int(nan) => row: does not fit
		int(name) => row: is not a number
		int("1.5") => usage: is not a whole number
		decimal(small) + decimal("1.10") => 1.20
		float("0.25") + float(ratio) => 0.75
		bitand(qty, 5) + bitor(8, 1) + bitxor(3, 1) => 16
		badInt + 1 => row: does not fit in an int16`)
}

func TestNilAndLogic(t *testing.T) {
	check(t, `
		none ?? "x" => x
		noInt ?? price => 19.90
		noInt ?? nil => nil
		none == nil && noInt == nil && name != nil => true
		none != "test" => true
		noInt == 0.0 => false
		noInt < 10 => row: noInt < 10: noInt is nil: test it with != nil, or give it a default with ??
		noInt != nil && noInt < 10 => false
		ok || noInt < 10 => true
		lower(none) => row: none is nil
		none == nil ? nil : lower(none) => nil
		noBool && ok => row: noBool is nil
		!noBool => row: noBool is nil
		noBool ?? false => false
		(none == nil ? nil : true) or ok => row: is nil
		not ok => false
		none contains "a" || none matches "a" || none startsWith "a" || none in ["a"] => false
		none in ["a", nil] => true
		name not in [] => true
		1 < qty <= 7 => true
		qty in 1..6 => false
		if qty > 9 { "many" } else if qty > 5 { "some" } else { "few" } => some
		let qty = qty * 2; let b = qty + 1; let qty = 1; b * qty => 15
		{"42": 1.5, x: 2}[digits] => 1.5
		{x: 2}[none] ?? 9 => 9
		$env["unit price"] * a.b * a?.b * a["b"] * count => 625.00
		a[0].c => deep`)
}

// The digests are those of md5sum and its kin, Python's zlib and mmh3's documentation, and Java.
func TestTextAndHashes(t *testing.T) {
	check(t, `
		mail | trim() | lower() => a@example.com
		upper(name) + "!" => ZOË ÜNAL!
		len(name) * 10 + len(raw) => 82
		name[:3] + name[-4:-2] + name[9:] + name[3:1] => ZoëÜn
		name[indexOf(name, " ")+1:] => Ünal
		lastIndexOf(name, "q") => -1
		reverse(name) => lanÜ ëoZ
		pad(qty, 4) + pad(-qty, 4) + pad(digits, 3) + rpad("a", 3) + "|" => 0007-007042a  |
		pad(digits, 1) => row: wider than its padding
		pad(qty, big) => row: the width must be
		trim("xax", "x") + trimPrefix("ab", "a") + trimSuffix("cd", "d") + repeat("-", 2) + replace("a.b", ".", "") => abc--ab
		repeat("a", -qty) => row: negative
		hasPrefix(name, "Zo") && hasSuffix(name, "l") && name endsWith "l" && name matches "^Z.{7}$" && name > "Z" => true
		extract(mail, "@(\\w+)") + extract(mail, "[A-Z]+$") + extract(mail, "q") => ExampleCOM
		name matches "(" => usage: missing closing
		name matches mail => usage: must be written out
		string(qty) + string(price) + string(ok) + string(ratio) + string(day) => 719.90true0.52026-01-31T00:00:00Z
		hex(raw) + hex("é") + hex(255) + hex(raw[1:] + b"\x01") => 00ffc3a9ffff01
		hex(-1) => ffffffffffffffff
		toBase64(raw) + string(fromBase64("aGk=")) + string(fromHex("21")) => AP8=hi!
		raw == fromHex("00FF") && raw != "a" && raw < b"\x01" => true
		lower(string(raw)) => row: not UTF-8
		md5("abc") => 900150983cd24fb0d6963f7d28e17f72
		md5(42) == md5(digits) => true
		sha1("abc") => a9993e364706816aba3e25717850c26c9cd0d89d
		sha256("abc")[:16] => ba7816bf8f01cfea
		crc32("123456789") => 3421780262
		murmur3("foo") => 4138058784
		hashCode("polygenelubricants") => -2147483648
		hashCode("😀") => 1772899
		fileName() + " " + filePath() => part-7.csv hdfs://nn/in/part-7.csv
		split(mail, "@")[-1] => Example.COM
		split(mail, "@")[2] => row: no such item
		"b" in items(tags) && len(items(tags)) == 4 && items(tags)[2] == nil => true
		items(name)[0] => row: not JSON
		items(digits)[0] => row: not a JSON array
		join(items(tags), "+") => row: item 2 is nil
		items(tags) | filter(# != nil) | map(upper(#)) | join("+") => A+B+3
		any([1, 2], # == count) && all([1, 2], # < qty) && none([1], # > 1) && one([1, 2], # > 1.5) => true
		count(["a", "b"], let x = #; any(items(tags), # == x)) => 2
		split("a,b", ",") == ["a", "b"] => true`)
}

func TestTimes(t *testing.T) {
	check(t, `
		at >= date("2026-03-29") && day < at && date(day) == date("2026-01-31T01:00:00+01:00") => true
		formatDate(at, "yyyyMMdd'T'HH:mm:ss.SSS") => 20260329T23:30:05.250
		formatDate(at, "EEE d MMM yy, H 'o''clock' XXX, 'Q1 2' DDD", "Europe/Berlin") => Mon 30 Mar 26, 1 o'clock +02:00, Q1 2 089
		formatDate(at, "YYYY") => usage: "YYYY" cannot be written
		formatDate(at, "'a") => usage: quote is not closed
		formatDate(at, "2006-01-02") => usage: as Java does
		formatDate(at, "yyyy", "Local") => usage: zone "Local" is not known
		date(digits, "yyyy", "Local") => usage: zone "Local" is not known
		at.Format("2006-01") => 2026-03
		at.Format("yyyy-MM") => usage: formatDate
		at.Year() * 100 + at.Month() => 202603
		at.Day() + at.Hour() + at.Minute() + at.Second() + at.Weekday() + at.YearDay() => 175
		at.UnixMilli() - 1000 * at.Unix() + at.UnixMicro() % 1000 => 250
		at + duration("1h") - duration("30m") => 2026-03-30T00:00:05.25Z
		at.Truncate(duration("1h")).AddDate(0, 1, 1) => 2026-04-30T23:00:00Z
		at.AddDate(big, 0, 0) => row: beyond the year
		at.AddDate(300000, 0, 0) => row: beyond the year
		(day - date("2026-01-30")).Hours() + duration("90s").Minutes() + duration("1s").Seconds() + duration("2ms").Milliseconds() => 28.5
		duration("1h") + duration("1m") - duration("1s") => 1h0m59s
		at - day > duration("24h") => true
		at - date("1500-01-01") => row: 292 years
		date("31/01/2026 08:00", "dd/MM/yyyy HH:mm", "Asia/Tokyo") => 2026-01-30T23:00:00Z
		date(qty, "epoch-s") => 1970-01-01T00:00:07Z
		date("2026-01-01T00:00:00.000000001Z") => 2026-01-01T00:00:00.000000001Z
		date("2026-02-30") => usage: not a real date
		date(name) => row: not a real date`)
}

func TestWrongExpressionsSayWhatToDo(t *testing.T) {
	check(t, `
		qty < => usage: at character 5: unexpected token EOF
		name = "a" => usage: compare with ==
		ok AND ok => usage: lower case
		none is nil => usage: == nil
		digits < 10 => usage: digits is text, and 10 is an integer; give it --type digits=int64, or write int(digits)
		digits == 42 => usage: --type digits=int64
		digits in [1, 2] => usage: --type digits=int64
		digits * 1.5 => usage: --type digits=decimal
		digits == true => usage: --type digits=bool
		name && ok => usage: --type name=bool
		at > "2026-01-01" => usage: write date("2026-01-01")
		"id-" + qty => usage: string() makes text
		name + qty => usage: put string() around
		digits * digits => usage: --type digits=int64
		qty ?? "none" => usage: qty is an integer, and "none" is text
		ok ? 1 : "a" => usage: cannot take these
		lower(qty) => usage: lower takes (text), and qty is an integer
		lower() => usage: lower takes (text)
		name.Year() => usage: write date(name)
		lowr(name) => usage: did you mean lower()?
		at.year() => usage: did you mean .Year()?
		now() => usage: resumes
		timezone("Local") => usage: no function
		at.Local() => usage: no function
		keys({a: 1}) => usage: no function
		{a: 1} => usage: looked up
		{a: 1}[qty] => usage: keys of a map are text
		$env => usage: name of one field
		$env[name] => usage: name of one field
		"a" in name => usage: use contains
		lower(name)[0] => usage: text[0:1]
		[1, 2] => usage: cannot hold a list
		len([[1]]) => usage: cannot hold lists
		len(map([1], [1])) => usage: cannot hold lists
		any(name, true) => usage: takes a list
		any([1], #acc) => usage: no meaning
		fileName(1) => usage: no arguments
		len(1..9) => usage: range can only
		1; 2 => usage: semicolon`)
}

func TestSizeAndWorkAreLimited(t *testing.T) {
	check(t, `
		len(repeat(name, big)) => row: more than the 64 MiB
		len(repeat("ab", 1000000000)) => usage: more than the 64 MiB
		len(replace(long, "a", long)) => row: 64 MiB
		len(join(split(long, ","), long)) => row: 64 MiB
		let l = split(long, ","); all(l, all(l, true)) => row: 64 MiB
		all(split(long, ","), long contains "a") => row: 64 MiB
		repeat(long, 30) matches "(a|b|,){1000}x" => row: 64 MiB
		count(split(long, ","), # == "ab") => 100000
		let s = long; `+strings.Repeat("let s = s + s; ", 40)+`len(s) => row: 64 MiB
		`+strings.Repeat("(", 40)+"ok"+strings.Repeat(" ?: ok)", 40)+` => usage: 5000 parts
		`+strings.Repeat("1+", 9000)+`1 => usage: over the limit of 16384`)
}

// Calls and decoders reuse their memory from row to row, and so does a reader.
func TestOneRowLeavesNoTraceInTheNext(t *testing.T) {
	const text = `n + ":" + string(decimal(n) * int(n) + d) + ":" + join(map([1, 2], # * d) | map(string(#)), ",") + ":" + s`
	var current []byte
	fields := row{"n": {"string"}, "d": {"decimal"}, "s": {"string"}}
	parsed, _ := Parse(text)
	program, err := parsed.Formula(Scope{Field: func(name string) (Field, error) {
		stored, err := values.ParseType(fields[name][0])
		decoder, source := NewDecoder(values.Text, stored), func() []byte { return current }
		if name == "s" {
			decoder, source = NewDecoder(values.Int16, stored), func() []byte { return []byte{0, current[0] - '0'} }
		}
		return Field{decoder.Kind, func() (Value, error) { return decoder.Decode(source()) }}, err
	}})
	for i := 0; i < 600 && err == nil; i++ {
		n := i % (20 + i/2)
		current = fmt.Append(current[:0], n)
		var got Value
		if got, err = program.Run(); got != fmt.Sprintf("%d:%d:%d,%d:%c", n, n*n+n, n, 2*n, current[0]) {
			t.Fatalf("row %d of %d gives %v, %v", i, n, got, err)
		}
	}
	if err != nil {
		t.Fatal(err)
	}
}
