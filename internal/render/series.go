package render

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"sync"

	"snail/bridge"
	"snail/internal/render/job"
	"snail/internal/render/plan"
)

// Series readies the requests of one command, for [Farm.Submit] or [Farm.DryRun] to take one after another. It returns
// each file once, with an output of its own; a job that would still share an output with an earlier one is refused.
//
// What would fail for every file fails here, once, and so does a mistyped name. Of several hosts, those that are out
// of reach are no longer chosen.
func (f *Farm) Series(ctx context.Context, requests []Request) (series []Request, err error) {
	project, err := f.Config.Project()
	if err != nil {
		return nil, err
	}
	taken := map[string]string{}
	for _, request := range requests {
		if err := requireScene(project.Folder, request.File); err != nil {
			return nil, err
		}
		if err := request.Options.Complete(); err != nil {
			return nil, err
		}
		if output := request.Options.Output; output != nil {
			request.Options.Output = new(plan.ApartByFile(*output))
		}
		request.taken = taken
		if !slices.ContainsFunc(series, func(other Request) bool { return other.File == request.File }) {
			series = append(series, request)
		}
	}
	return series, f.chooseReachable(ctx)
}

// chooseReachable spares each file of a series the wait for a host that is down.
func (f *Farm) chooseReachable(ctx context.Context) error {
	hosts, err := f.hosts(nil)
	if err != nil {
		return err
	}
	failures := make([]error, len(hosts))
	var pings sync.WaitGroup
	for i, h := range hosts {
		pings.Go(func() { failures[i] = h.Call(ctx, "ping", nil, nil) })
	}
	pings.Wait()
	if !slices.Contains(failures, nil) {
		return cmp.Or(failures...)
	}
	var names []string
	for i, h := range hosts {
		switch failure := failures[i]; {
		case failure == nil:
			names = append(names, nameOf(h))
		case bridge.Is(failure, bridge.Unavailable):
			f.goOnWithout(h, failure)
		default:
			return failure
		}
	}
	f.Chosen = strings.Join(names, ",")
	return nil
}

// reserveOutputs keeps a job's outputs from the later files of its series.
func (s *submission) reserveOutputs(j *job.Job) {
	if s.taken == nil {
		return
	}
	for _, task := range j.Tasks {
		for _, output := range task.Outputs {
			s.taken[strings.ToLower(output.Name)] = s.File
		}
	}
}
