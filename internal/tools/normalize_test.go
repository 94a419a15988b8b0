package tools

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestStringsAreReadByTheSchema(t *testing.T) {
	s := &Server{tools: allTools()}
	for _, c := range []struct{ tool, given, want string }{
		{"add_primitive", `{"location":"[0,0,1]","size":"2.5"}`, `{"location":[0,0,1],"size":2.5}`},
		{"add_primitive", `{"location":["0",0,"1e1"]}`, `{"location":[0,0,1e1]}`},
		{"add_primitive", `{"kind":"[1]","name":"007"}`, `{"kind":"[1]","name":"007"}`},
		{"add_primitive", `{"other":"2","size":"big"}`, `{"other":"2","size":"big"}`},
		{"delete_objects", `{"names":"[\"1\",\"true\"]","selected":"false"}`, `{"names":["1","true"],"selected":false}`},
		{"add_modifier", `{"settings":"{\"z\":\"1\",\"a\":2}"}`, `{"settings":{"z":"1","a":2}}`},
		{"render_job", `{"frames":"3","overrides":"{\"samples\":\"8\"}"}`, `{"frames":"3","overrides":{"samples":8}}`},
		{"wait", `{"handle":"12345678","timeout_s":"5"}`, `{"handle":"12345678","timeout_s":5}`},
	} {
		got := normalizeValue(json.RawMessage(c.given), s.toolNamed(c.tool).declared(), nil)
		assert.Equal(t, c.want, string(got))
	}
}
