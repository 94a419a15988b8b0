package web

import (
	"net/http"
	"slices"
)

const journalLength = 100

func journalPage(r *request) error {
	var data struct {
		Entries []struct {
			Seq                                                      int64
			At, Agent, Command, Action, Path, Operator, Error, Batch string
			Undone                                                   bool
			Targets                                                  []string
			MoreTargets                                              int `json:"more_targets"`
		}
		More bool
		// The filters, and the page with the entries before these.
		Agent, Target, Search, Before, Earlier string
	}
	before, err := r.number("before", 0)
	if err != nil {
		return err
	}
	params := struct {
		Agent  string `json:"agent,omitempty"`
		Target string `json:"target,omitempty"`
		Search string `json:"search,omitempty"`
		Before int64  `json:"before,omitempty"`
		Limit  int    `json:"limit"`
	}{r.query("agent"), r.query("target"), r.query("search"), before, journalLength}
	if err := r.host.Call(r.Context(), "journal", params, &data); err != nil {
		return err
	}
	data.Agent, data.Target, data.Search, data.Before = params.Agent, params.Target, params.Search, r.query("before")
	if data.More && len(data.Entries) > 0 {
		data.Earlier = r.url("/journal",
			"agent", data.Agent, "target", data.Target, "search", data.Search, "before", data.Entries[0].Seq)
	}
	slices.Reverse(data.Entries)
	return r.render(http.StatusOK, "journal", "Journal", data)
}
