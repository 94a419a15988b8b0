package main

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"strings"

	"snail/bridge"
	"snail/internal/config"
	"snail/internal/render"
	"snail/internal/render/job"
)

// This is `snail render` for several files.

// A refusal is a file that has got no job.
type refusal struct {
	File  string        `json:"file"`
	Error *bridge.Error `json:"error"`
}

// A seriesResult has each file in one of its lists.
type seriesResult[T any] struct {
	Jobs    []T       `json:"jobs"`
	Refused []refusal `json:"refused"`
}

func (a *app) renderMany(ctx context.Context, f *farm, files []string, options job.Options, detach bool) error {
	if err := checkOneProject(f.Config, files); err != nil {
		return err
	}
	var requests []render.Request
	for _, file := range files {
		request, err := renderRequest(f.Config, file, options)
		if err != nil {
			return err
		}
		requests = append(requests, request)
	}
	requests, err := f.Series(ctx, requests)
	if err != nil {
		return err
	}
	if options.DryRun {
		return a.dryRunMany(ctx, f, requests)
	}
	queued := eachFile(ctx, a, f, requests, func(request render.Request) (*render.Submitted, error) {
		submitted, err := f.Submit(ctx, request)
		if err == nil && submitted.ID == "" {
			a.out.notice(fmt.Sprintf("nothing is missing of %s, so it gets no job", request.File))
		} else if err == nil {
			a.announceJob(f, submitted, detach)
		}
		return submitted, err
	})
	failure := errRefused(queued.Refused, len(requests))
	if detach || ctx.Err() != nil {
		return cmp.Or(a.out.result(queued, func(w io.Writer) {
			for _, id := range idsOf(queued.Jobs) {
				fmt.Fprintln(w, id)
			}
		}), failure)
	}
	return a.followMany(ctx, f, queued, failure)
}

func checkOneProject(c *config.Config, files []string) error {
	project, err := c.Project()
	if err != nil {
		return err
	}
	for _, file := range files[1:] {
		_, missing := os.Stat(file)
		if _, outside := project.Relative(file, "."); outside != nil && missing == nil {
			return bridge.Errorf(bridge.BadRequest, "%s is not in %s, the project of %s", file, project.Folder, files[0]).
				WithHint("name a root that holds them all with %s, or give each project a command of its own",
					bridge.Option("project"))
		}
	}
	return nil
}

// eachFile goes on past a file that is refused, and tells of it at once.
func eachFile[T any](
	ctx context.Context,
	a *app,
	f *farm,
	requests []render.Request,
	try func(render.Request) (T, error),
) seriesResult[T] {
	result := seriesResult[T]{Jobs: []T{}, Refused: []refusal{}}
	for _, request := range requests {
		var done T
		err := ctx.Err()
		if err == nil {
			done, err = try(request)
		}
		f.sending.finish()
		if err == nil {
			result.Jobs = append(result.Jobs, done)
			continue
		}
		cause := bridge.Explain(err)
		result.Refused = append(result.Refused, refusal{request.File, cause})
		if ctx.Err() == nil {
			a.out.advise(bridge.Hintf("leaving out %s: %s; %s", request.File, cause.Message, cause.Hint))
		}
	}
	return result
}

// errRefused names the files that have no job, with the reason of the first. It is nil if there are none.
func errRefused(refused []refusal, all int) error {
	if len(refused) == 0 {
		return nil
	}
	var names []string
	for _, each := range refused {
		names = append(names, each.File)
	}
	const message = "%d of the %d files got no job (%s): %w"
	return fmt.Errorf(message, len(refused), all, strings.Join(names, ", "), refused[0].Error)
}

// idsOf leaves out the files of which nothing was missing.
func idsOf(jobs []*render.Submitted) (ids []string) {
	for _, submitted := range jobs {
		if submitted.ID != "" {
			ids = append(ids, submitted.ID)
		}
	}
	return ids
}

func (a *app) followMany(ctx context.Context, f *farm, queued seriesResult[*render.Submitted], refused error) error {
	outcomes, err := f.FollowAll(ctx, idsOf(queued.Jobs), render.Following{Wait: true, Fetch: true})
	f.rendering.finish()
	byID := map[string]*render.Outcome{}
	for _, outcome := range outcomes {
		byID[outcome.ID] = outcome
	}
	result := seriesResult[renderResult]{Jobs: []renderResult{}, Refused: queued.Refused}
	for _, submitted := range queued.Jobs {
		asQueued := &render.Outcome{Status: submitted.Status, Arrived: []string{}}
		result.Jobs = append(result.Jobs, renderResult{cmp.Or(byID[submitted.ID], asQueued), &submitted.Inputs})
	}
	return cmp.Or(a.out.result(result, func(w io.Writer) {
		for _, outcome := range outcomes {
			a.writeOutcome(w, outcome)
		}
	}), refused, err)
}

func (a *app) dryRunMany(ctx context.Context, f *farm, requests []render.Request) error {
	runs := eachFile(ctx, a, f, requests, func(request render.Request) (*render.DryRun, error) {
		return f.DryRun(ctx, request)
	})
	failure := errRefused(runs.Refused, len(requests))
	for _, run := range runs.Jobs {
		failure = cmp.Or(failure, run.Err())
	}
	return cmp.Or(a.out.result(runs, func(w io.Writer) {
		for _, run := range runs.Jobs {
			a.writeDryRun(w, run)
		}
	}), failure)
}
