package sources

import (
	"bytes"
	"os"
	"slices"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/hbulk/hbulk/internal/input/typedfiles"
)

// sample returns a file of testdata, under a name that says nothing of its format.
func sample(name string) File { return fileOf("part-0", must(os.ReadFile("testdata/"+name))) }

func TestArrowUnionsAndNestedDictionaries(t *testing.T) {
	for _, name := range []string{"file", "stream", "old-file", "old-stream"} {
		t.Run(name, func(t *testing.T) {
			expect(t, sample("arrow-"+name+".arrow"),
				`dense=7 sparse=AP8= unions=["AP8=","1970-01-01"] tags=["b","a"] member={"w":"b","u":7} lists=[] twice=[]`,
				`dense=a sparse=1970-01-01 unions=[] tags=[] member={"w":"a","u":"a"} lists=[7,null] twice=["b","a"]`,
				`sparse=[1.5] unions=[[1.5]] tags=[null] member={"w":null,"u":null}`)
		})
	}
}

func TestArrowRefusesADictionaryOfUnions(t *testing.T) {
	expectError(t, "a", must(os.ReadFile("testdata/arrow-picked-unions.arrow")), `column "v": a union among the values of a dictionary`)
}

func TestArrowNewerTypes(t *testing.T) {
	expect(t, sample("arrow-new-types.arrow"),
		`runs=[1] view=more than twelve bytes views=[1] large=[1] pair=[1,2] small=1.0 wide=1.0 span={"months":1,"days":2,"nanoseconds":3} `+
			`id=00010203-0405-0607-0809-0a0b0c0d0e0f json={"a":1} tensor=[1,2] nothings=[null,null]`,
		`runs=[1] view= views=[] large=[] pair=[3,null] small=-2.0 wide=-2.0 tensor=[3,4] nothings=[]`,
		`nothings=[null]`)
}

func TestArrowDictionariesThatChange(t *testing.T) {
	rows := []string{
		`v=a l=["a","a"]`, `v=a l=[]`, `v=b l=["b","a"]`, `v=a l=[]`, `v=c l=["c","a"]`, `v=a l=[]`,
		`v=y l=["y","x"]`, `v=x l=[]`, `v=z l=["z","x"]`, `v=x l=[]`,
	}
	expect(t, sample("arrow-deltas-file.arrow"), rows[:6]...)
	expect(t, sample("arrow-deltas-stream.arrow"), rows...)
}

func TestOldArrowFilesThatAreDamaged(t *testing.T) {
	stream, file := must(os.ReadFile("testdata/arrow-old-stream.arrow")), must(os.ReadFile("testdata/arrow-old-file.arrow"))
	expectError(t, "a", stream[:len(stream)-100], "cut short")
	expectError(t, "a", bytes.Repeat(stream, 2), "more data follows")
	footer := file[int64(len(file)-10)-footerSize(fileOf("", file), arrowMagic):]
	footer[bytes.Index(footer, []byte{1, 0, 0, 0})] = 0 // the length of its list of batches
	expectError(t, "a", file, "fewer batches")
}

func TestRepeatedNamesAreSettledByFields(t *testing.T) {
	expect(t, sample("arrow-twins.arrow"), `v={"a":7,"a":"a"}`, `v={"a":null,"a":"b"}`, `v={"a":9,"a":null}`)
	fields := []arrow.Field{{Name: "v", Type: arrow.BinaryTypes.String}, {Name: "w", Type: arrow.PrimitiveTypes.Int32}}
	for name, data := range must(typedfiles.FromJSON(fields, `[{"v":"x","w":7}]`, 1)) {
		data = bytes.ReplaceAll(bytes.ReplaceAll(data, []byte("\x01w"), []byte("\x01v")), []byte("\x01\x00\x00\x00w"), []byte("\x01\x00\x00\x00v"))
		expectError(t, name, data, `columns 1 and 2 are both named "v": rename one, or name all with --fields`)
		got, err := readInSplits(fileOf(name, data), Options{Fields: []string{"v", "second"}}, 1<<20)
		if err != nil || !slices.Equal(got, []string{"v=x second=7"}) {
			t.Errorf("%s: %q, %v", name, got, err)
		}
	}
}
