package tools

import (
	"cmp"
	"context"
	_ "embed"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	"modernc.org/quickjs"

	"snail/addon"
	"snail/bridge"
)

// The limits of a program.
const (
	programCommands = 200
	programMemory   = 64 << 20
	programCode     = 256 << 10
	programLog      = 16 << 10
	programTime     = 30 * time.Second
	programTimeMost = time.Hour
)

// programs bounds the memory and the processors that programs can take together.
var programs = make(chan struct{}, 4)

//go:embed program.js
var prelude string

type programParams struct {
	Code     string         `json:"code" jsonschema:"The body of a function. What it returns comes back."`
	Input    map[string]any `json:"input,omitempty" jsonschema:"Available to the code as input."`
	TimeoutS float64        `json:"timeout_s,omitempty" jsonschema:"For all of it, waiting for Blender included: 30 by default."`
}

func programTool() *tool {
	return declare(addon.Command{
		Name: "run_program", Tool: "run_program", Skill: baseSkill, Effect: "destructive",
		Description: "Run JavaScript that calls up to 200 commands and decides as it goes, as in\n" +
			`for (const o of blender.list_objects({type: "MESH"}).objects) blender.transform_object({name: o.name, scale: [2, 2, 2]});` +
			"\nCalls are synchronous, and a failed one throws {type, message, hint}. log(...) writes to the reply. " +
			"It reaches only the commands: no files, network or bpy.",
	}, runProgram)
}

// A program is one run of a caller's JavaScript.
type program struct {
	client   *Client
	sent     []string
	log      strings.Builder
	pictures [][]byte
	// stop ends the program in a way that it cannot catch.
	stop context.CancelCauseFunc
}

func runProgram(ctx context.Context, c *Client, params programParams) (answer, error) {
	if len(params.Code) > programCode || params.TimeoutS < 0 || params.TimeoutS > programTimeMost.Seconds() {
		return answer{}, bridge.Errorf(
			bridge.BadRequest,
			"a program has at most %d KB of code and %s",
			programCode>>10,
			programTimeMost,
		)
	}
	limit := cmp.Or(time.Duration(params.TimeoutS*float64(time.Second)), programTime)
	ctx, cancel := context.WithTimeoutCause(
		ctx,
		limit,
		bridge.Errorf(bridge.Timeout, "the program ran past its %s", limit).
			WithHint("raise timeout_s, or do less at a time"),
	)
	defer cancel()
	select {
	case programs <- struct{}{}:
		defer func() { <-programs }()
	case <-ctx.Done():
		return answer{}, bridge.Errorf(bridge.Busy, "%d other programs are running", cap(programs))
	}
	p := &program{client: c}
	ctx, p.stop = context.WithCancelCause(ctx)
	defer p.stop(nil)

	value, err := p.evaluate(ctx, params)
	if ctx.Err() != nil {
		err = context.Cause(ctx)
	}
	done := map[string]any{"log": p.log.String(), "commands": len(p.sent), "sent": slices.Compact(p.sent)}
	if err != nil {
		cause := bridge.Explain(err)
		cause.Details = done
		return answer{}, cause
	}
	done["value"] = value
	return answer{done, p.pictures}, nil
}

func (p *program) evaluate(ctx context.Context, params programParams) (json.RawMessage, error) {
	vm, err := quickjs.NewVM()
	if err != nil {
		return nil, err
	}
	defer vm.Close()
	vm.SetMemoryLimit(programMemory)
	deadline, _ := ctx.Deadline()
	defer context.AfterFunc(ctx, vm.Interrupt)()
	input, _ := json.Marshal(params.Input) // It came as JSON.
	err = cmp.Or(
		vm.SetEvalTimeout(max(time.Until(deadline), time.Millisecond)),
		vm.RegisterFunc("hostCall", func(name, params string) string { return p.call(ctx, name, params) }, false),
		vm.RegisterFunc("hostLog", p.write, false),
	)
	var ended any
	if err == nil {
		ended, err = vm.Call(prelude, params.Code, string(input))
	}
	var end struct {
		Value json.RawMessage
		Error *bridge.Error
	}
	if text, _ := ended.(string); err != nil || json.Unmarshal([]byte(text), &end) != nil {
		if time.Until(deadline) < 10*time.Millisecond {
			<-ctx.Done()
		}
		return nil, bridge.Errorf(bridge.TooLarge, "the program was stopped: %v", cmp.Or[any](err, "out of memory")).
			WithHint("it may use %d MB of memory", programMemory>>20)
	}
	if end.Error != nil {
		return nil, end.Error
	}
	return end.Value, nil
}

// call runs one command for the program, and returns {"result": ...} or {"error": ...}.
func (p *program) call(ctx context.Context, name, params string) string {
	if len(p.sent) == programCommands {
		p.stop(bridge.Errorf(bridge.TooLarge, "the program reached its limit of %d commands", programCommands).
			WithHint("return the steps and send those with run_tools; for many copies, use scatter"))
	}
	t, err := p.client.server.find(name)
	if err == nil && slices.Contains(carriers, t.Name) {
		err = bridge.Errorf(bridge.BadRequest, "a program cannot call %s", t.Tool).
			WithHint("call its commands one by one")
	}
	var got answer
	err = cmp.Or(ctx.Err(), err)
	if err == nil {
		p.sent = append(p.sent, t.Name)
		report(ctx, progress{Done: float64(len(p.sent)), Message: t.Name})
		got, err = p.client.invoke(ctx, t, json.RawMessage(params))
	}
	reply := map[string]any{"result": got.value}
	if err != nil {
		reply = map[string]any{"error": bridge.Explain(err)}
	}
	p.pictures = append(p.pictures, got.pictures...)
	text, _ := bridge.Wording(p.client.word).Marshal(reply) // It is what would have gone to the client.
	return string(text)
}

func (p *program) write(line string) {
	if room := programLog - p.log.Len(); room > len(line) {
		fmt.Fprintln(&p.log, line)
	} else if room > 0 {
		fmt.Fprintln(&p.log, strings.ToValidUTF8(line[:room], ""), "[the log is full]")
	}
}
