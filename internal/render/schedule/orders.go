package schedule

import (
	"maps"
	"slices"
)

// orders gathers what one event leads to, into one order of each kind for each host.
type orders struct {
	assigns map[int]*Assign
	fetches map[int][]int
	// intermediates are fetched before the rest, since hosts wait for them.
	intermediates []Order
}

func (o *orders) assignFor(h int) *Assign {
	if o.assigns == nil {
		o.assigns = map[int]*Assign{}
	}
	if o.assigns[h] == nil {
		o.assigns[h] = &Assign{Host: h}
	}
	return o.assigns[h]
}

func (o *orders) add(h, task int) {
	assign := o.assignFor(h)
	assign.Add = append(assign.Add, task)
}

// drop is carried out before add, so a task that is in both stays.
func (o *orders) drop(h, task int) {
	assign := o.assignFor(h)
	assign.Drop = append(assign.Drop, task)
}

func (o *orders) supply(h, task int) {
	assign := o.assignFor(h)
	assign.Supply = append(assign.Supply, task)
}

func (o *orders) fetch(h, task int) {
	if o.fetches == nil {
		o.fetches = map[int][]int{}
	}
	o.fetches[h] = append(o.fetches[h], task)
}

func (o *orders) fetchIntermediate(h, task int) {
	o.intermediates = append(o.intermediates, Fetch{h, []int{task}})
}

// take returns the orders, and forgets them. Work is handed out first, so that no host idles during a fetch.
func (o *orders) take() (all []Order) {
	for _, h := range slices.Sorted(maps.Keys(o.assigns)) {
		assign := *o.assigns[h]
		slices.Sort(assign.Supply)
		assign.Supply = slices.Compact(assign.Supply)
		all = append(all, assign)
	}
	all = append(all, o.intermediates...)
	for _, h := range slices.Sorted(maps.Keys(o.fetches)) {
		all = append(all, Fetch{h, o.fetches[h]})
	}
	*o = orders{}
	return all
}
