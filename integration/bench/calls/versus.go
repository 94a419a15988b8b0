//go:build linux

package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"slices"
	"time"

	"snail/addon"
)

// target is how many times as long as on the other Blender a scene command may take.
const target = 1.5

// A front is a way to send a command.
type front struct {
	name string
	call func(*client, context.Context, string, string) (object, error)
}

var fronts = []front{{"MCP", (*client).call}, {"CLI", (*client).callByCLI}}

// A sample is how long one call took until its reply, and until Blender had made its undo step too.
type sample struct{ reply, withUndo time.Duration }

func (s sample) quickest(other sample) sample {
	return sample{min(s.reply, other.reply), min(s.withUndo, other.withUndo)}
}

// A pair is one row's quickest times on the baseline and on the measured Blender.
type pair struct {
	label              string
	baseline, measured sample
}

func (p pair) replyRatio() float64 { return float64(p.measured.reply) / float64(p.baseline.reply) }

func (p pair) withUndoRatio() float64 {
	return float64(p.measured.withUndo) / float64(p.baseline.withUndo)
}

// A comparison sends each scene command to two Blenders in turn, so that a slow minute falls on both.
type comparison struct {
	// The baseline comes first.
	clients [2]*client
	scene   scene
	rows    []row
}

// compare prints a table for each front.
func compare(ctx context.Context, baseline, measured *client, chosenSection func(string) bool) error {
	rows, err := readRows()
	if err != nil {
		return err
	}
	c := comparison{clients: [2]*client{baseline, measured}, scene: crowded}
	for _, r := range rows {
		if chosenSection(r.section) && addon.Find(measured.tools[r.tool]).Runs == "blender" {
			c.rows = append(c.rows, r)
		}
	}
	for _, side := range c.clients {
		if _, err := side.call(ctx, "upload", `{}`); err != nil {
			return err
		}
		if err := side.build(ctx, c.scene); err != nil {
			return err
		}
	}
	var failures error
	for _, f := range fronts {
		var best []pair
		for run := range *runs {
			log.Printf("%s, run %d of %d", f.name, run+1, *runs)
			pairs, err := c.run(ctx, f)
			failures = errors.Join(failures, err)
			best = quickest(best, pairs)
		}
		c.print(f, best)
	}
	return failures
}

// run makes each call once on each Blender. It carries on past a row that fails, and leaves that row out.
func (c comparison) run(ctx context.Context, f front) (pairs []pair, failures error) {
	for i, r := range c.rows {
		if i == 0 || r.section != c.rows[i-1].section {
			if err := errors.Join(c.clients[0].open(ctx, c.scene), c.clients[1].open(ctx, c.scene)); err != nil {
				return pairs, errors.Join(failures, err)
			}
		}
		baseline, baselineErr := c.time(ctx, c.clients[0], f, r)
		measured, measuredErr := c.time(ctx, c.clients[1], f, r)
		if err := errors.Join(baselineErr, measuredErr); err != nil {
			failures = errors.Join(failures, fmt.Errorf("%s through %s: %w", r.label, f.name, err))
		} else if !r.prepares {
			pairs = append(pairs, pair{r.label, baseline, measured})
		}
	}
	return pairs, failures
}

func (c comparison) time(ctx context.Context, side *client, f front, r row) (sample, error) {
	tool, params := r.request(c.scene, "")
	c.awaitIdle()
	start := time.Now()
	value, err := f.call(side, ctx, tool, params)
	if err != nil && !refusedAs(err, r.allowed) {
		return sample{}, fmt.Errorf("in Blender %s: %w", side.version, err)
	}
	s := sample{reply: time.Since(start)}
	// Blender takes the next call once it has made the undo step, and this one costs it nothing.
	if _, err := side.call(ctx, "describe_constraint", `{}`); err != nil {
		return sample{}, err
	}
	s.withUndo = time.Since(start)
	return s, side.awaitWork(ctx, value)
}

// awaitWork waits for the job or the batch that a reply names, which would slow the calls after it.
func (c *client) awaitWork(ctx context.Context, reply object) error {
	id, working := reply["id"].(string)
	for working {
		status, err := c.call(ctx, "wait", fmt.Sprintf(`{"handle": %q}`, id))
		if err != nil {
			return err
		}
		working = status["state"] == "queued" || status["state"] == "running"
	}
	return nil
}

// awaitIdle waits while either Blender is busy, as it is when it writes its recovery copy.
func (c comparison) awaitIdle() {
	const interval = 10 * time.Millisecond
	for {
		before := c.clients[0].cpu() + c.clients[1].cpu()
		time.Sleep(interval)
		if c.clients[0].cpu()+c.clients[1].cpu()-before < interval/20 {
			return
		}
	}
}

// quickest merges a run into the best times so far.
func quickest(best, run []pair) []pair {
	for _, p := range run {
		i := slices.IndexFunc(best, func(earlier pair) bool { return earlier.label == p.label })
		if i < 0 {
			best = append(best, p)
			continue
		}
		best[i] = pair{p.label, best[i].baseline.quickest(p.baseline), best[i].measured.quickest(p.measured)}
	}
	return best
}

func (c comparison) print(f front, pairs []pair) {
	if len(pairs) == 0 {
		return
	}
	old, current := c.clients[0].version, c.clients[1].version
	fmt.Printf("\n| %s, ms | Reply: %s | %s | Ratio | With the undo step: %s | %s | Ratio |\n", f.name, old, current,
		old, current)
	fmt.Println("| --- | ---: | ---: | ---: | ---: | ---: | ---: |")
	var replies, withUndo []float64
	for _, p := range pairs {
		fmt.Printf("| %s | %s | %s |\n", p.label,
			cells(p.baseline.reply, p.measured.reply, p.replyRatio()),
			cells(p.baseline.withUndo, p.measured.withUndo, p.withUndoRatio()))
		replies, withUndo = append(replies, p.replyRatio()), append(withUndo, p.withUndoRatio())
	}
	fmt.Printf("\n- Until the reply: %s\n- With the undo step: %s\n", verdict(replies), verdict(withUndo))
}

func cells(baseline, measured time.Duration, ratio float64) string {
	shown := fmt.Sprintf("%.2f", ratio)
	if ratio > target {
		shown = "**" + shown + "**"
	}
	return fmt.Sprintf("%.1f | %.1f | %s", baseline.Seconds()*1000, measured.Seconds()*1000, shown)
}

func verdict(ratios []float64) string {
	slices.Sort(ratios)
	met := 0
	for _, ratio := range ratios {
		if ratio <= target {
			met++
		}
	}
	return fmt.Sprintf("%d of %d calls take at most %g times as long; the median ratio is %.2f and the worst %.2f.",
		met, len(ratios), target, ratios[len(ratios)/2], ratios[len(ratios)-1])
}
