package load

import (
	"errors"
	"strings"
	"testing"

	"github.com/hbulk/hbulk/internal/input/mapping"
	"github.com/hbulk/hbulk/internal/job"
)

const people = "id,email,status,qty\n1,Ann@X.org,new,3\n2,,new,4\n3,c@x.org,test,5\n4,d@x.org,,12\n"

func TestWhereKeepsRowsAndSetMakesFields(t *testing.T) {
	const change = `{"op":"d","before":{"id":7,"qty":2},"after":null}` + "\n" + `{"op":"c","after":{"id":8,"qty":3,"Full Name":"Bo"}}`
	checkCases(t, []mappingCase{
		{mapping.Spec{Key: "{id}", Where: list{`status != "test" && QTY < 10`}, Types: list{"qty=int16"}, Set: list{`mail=lower(email ?? "NONE")`}, Only: list{"mail"}},
			people, "1/d:mail=ann@x.org 2/d:mail=none"},
		{mapping.Spec{Key: "{id}", Where: list{"status == nil", "email != nil"}}, people, "4/d:email=d@x.org 4/d:qty=12"},
		// A row that is left out needs no key, and what is made for it is not worked out.
		{mapping.Spec{Key: "{k}", Where: list{`id == "1"`}, Set: list{"k=upper(email)"}, Only: list{"id"}}, people, "ANN@X.ORG/d:id=1"},
		{mapping.Spec{Key: "{id}", Where: list{"twice > 20"}, Set: list{"twice=2 * int(qty)", "twice=twice + 1", "n=twice"}, Only: list{"n"}, Types: list{"n=int16"}},
			people, `4/d:n=\x00\x19`},
		{mapping.Spec{Key: "{k|pad:3}", Set: list{"k=int(id) + 1", "q=v + v", "ts=date(day)", "ttl=duration(`1h`)"}, Columns: list{"v=x:{q}"}, TimestampField: "ts", TTLField: "ttl", Drop: list{"id", "day"}},
			"id,v,day\n1,a,1970-01-02\n", "002/x:aa=a@86400000"},
		{mapping.Spec{Key: "{id}", Set: list{`gone=v == nil`}, DeleteIf: "gone=true"}, "id,v\n1,a\n2,\n", "1/d:v=a 2/d:=DeleteFamily"},
		{mapping.Spec{Key: "{id}", Set: list{`V=v + "!"`, "f=fileName()", "no=nil", `e=""`, "later=e == nil"}}, "id,v\n1,a\n", "1/d:f=input.txt 1/d:later=true 1/d:v=a!"},
		{mapping.Spec{Key: "{k}", Set: list{"k=md5(v)[:4]"}}, "v\nabc\n", "9001/d:v=abc"},
		{mapping.Spec{Key: "{k}", Set: list{`k=$env["a b"]`}, Only: list{"v"}}, "Report\na b,v\n1,2\n", "1/d:v=2"},

		// A --type holds for the field as it is read, as it is stored, and in later expressions.
		{mapping.Spec{Key: "{id}", Set: list{`d=d + duration("1s")`}, Types: list{"d=time-s:dd.MM.yyyy"}}, "id,d\n1,01.01.1970\n", `1/d:d=\x00\x00\x00\x00\x00\x00\x00\x01`},
		{mapping.Spec{Key: "{id}", Set: list{`b=b + b`, "t=date(id, `epoch-s`)"}, Types: list{"b=hex"}}, "id,b\n1,ff\n", `1/d:b=\xFF\xFF 1/d:t=1970-01-01T00:00:01Z`},
		{mapping.Spec{Key: "{id}", Set: list{`n=v[1:]`, "m=n + 1"}, Types: list{"n=int16"}, Only: list{"m"}}, "id,v\n1,$41\n", "1/d:m=42"},
		{mapping.Spec{Key: "{id}", Set: list{"n=n + 1", "s=string(s)"}}, `{"hbulk:types":{"n":"int16","s":"int16"}}` + "\n" + `{"id":1,"n":1,"s":2}`, `1/d:n=\x00\x02 1/d:s=2`},

		{mapping.Spec{Key: "{row.id}", Set: list{"row=after ?? before"}, Only: list{"row.*"}, Where: list{"row.qty > 1"}, Types: list{"row.qty=int16"}, DeleteIf: "op=d"},
			change, `7/d:=DeleteFamily 8/d:Full Name=Bo 8/d:qty=\x00\x03`},
		{mapping.Spec{Key: "{after.id}", Where: list{`after["full name"] == "Bo"`}, Set: list{"after.qty=int(after.qty) * 2"}, Only: list{"after.*"}}, change, "8/d:Full Name=Bo 8/d:qty=6"},
		{mapping.Spec{Key: "{id}", Set: list{"old=a.v", "a=b", "new=a.v"}, Only: list{"old", "new"}}, `{"id":1,"a":{"v":1},"b":{"v":2}}`, "1/d:new=2 1/d:old=1"},
		{mapping.Spec{Key: "{id}", Where: list{"late == nil"}, Types: list{"late=string"}}, `{"id":1,"v":2}`, "1/d:v=2"},
		{mapping.Spec{Key: "{id}", Set: list{"w=v"}, Only: list{"w"}, NullDeletes: true}, `{"id":1,"v":null}` + "\n" + `{"id":2}`, "1/d:w=DeleteColumn"},

		{mapping.Spec{Key: "{id}", Set: list{"a=lower(email)", "b=a"}, Drop: list{"a"}}, people, "error: line 3: --set a: lower(email): email is nil"},
		{mapping.Spec{Key: "{id}", Where: list{"status > 1"}, Types: list{"status=int32"}}, people, `error: line 2: --where "status > 1": field "status": "new" is not a number`},
	})
}

func TestAFieldThatIsMadeHidesOneThatComesLate(t *testing.T) {
	content := strings.Repeat(`{"id":0,"v":"`+strings.Repeat("x", 10_000)+`"}`+"\n", 500) + `{"id":1,"W":"late","x":"y"}`
	checkCases(t, []mappingCase{{mapping.Spec{Key: "{id}", Where: list{`id == "1"`}, Set: list{"w=1"}}, content, "1/d:w=1 1/d:x=y"}})
}

func TestAWrongExpressionIsAUsageError(t *testing.T) {
	for _, c := range []mappingCase{
		{mapping.Spec{Where: list{`stauts != "test"`}}, people, `no field "stauts"; did you mean status?`},
		{mapping.Spec{Where: list{`stauts != "test"`}}, `{"id":1,"status":2}`, "did you mean status? (if later records may have it, say so with --type stauts=string)"},
		{mapping.Spec{Where: list{`aftr.v == "a"`}}, `{"id":1,"after":{}}`, "did you mean after?"},
		{mapping.Spec{Where: list{`unit_price != nil`}}, "id,Unit Price\n1,2\n", `did you mean $env["Unit Price"]?`},
		{mapping.Spec{Where: list{`status == shipped`}}, people, `only "id", "email"`},
		{mapping.Spec{Where: list{`email != null`}}, people, "written nil"},
		{mapping.Spec{Where: list{"qty < 10"}}, people, "--type qty=int64"},
		{mapping.Spec{Where: list{"lower(email)"}}, people, "where true or false is needed"},
		{mapping.Spec{Set: list{"a=b", "b=1"}}, people, "put its --set first"},
		{mapping.Spec{Set: list{"a=1", "a=2"}}, people, "twice"},
		{mapping.Spec{Set: list{"a=1"}, Only: list{"qty"}}, people, "add it to --only"},
	} {
		c.spec.Key = "{id}"
		if _, _, err := planned(t, c.spec, "input.txt", c.content); !errors.Is(err, job.ErrSpec) || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%+v: got %v, want a usage error with %s", c.spec, err, c.want)
		}
	}
	for _, set := range []string{"lower(email)", "=1", "a==1", `a != 1 ? "x=y" : 1`, "a=", "a=1 +"} {
		if _, err := (mapping.Spec{Key: "{id}", Set: list{set}}).Parse(); err == nil {
			t.Errorf("--set %s was accepted", set)
		}
	}
}

func TestExpressionsTakeNoGroupingForAPoint(t *testing.T) {
	converted := mapping.Spec{Key: "{id}", DecimalComma: true, Set: list{`v=decimal(v) * decimal("1.000")`}}
	typed := mapping.Spec{Key: "{id}", DecimalComma: true, Set: list{"w=trim(v)"}, Types: list{"w=int16"}, Only: list{"w"}}
	checkCases(t, []mappingCase{
		{converted, "id;v\n1;1.250,5\n", "1/d:v=1250.5000"},
		{converted, "id;v\n1;1.250\n", "error: could have a decimal point"},
		{typed, "id;v\n1;2,0\n", `1/d:w=\x00\x02`},
		{typed, "id;v\n1;1.000\n", "error: could have a decimal point"},
	})
}
