package assets

import (
	"cmp"
	"context"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/kljensen/snowball/english"

	"snail/bridge"
	"snail/internal/config"
	"snail/transfer"
)

const (
	usualLimit, maxLimit = 10, 40
	maxQueryBytes        = 500
	tagsShown            = 6
	catalogsShown        = 30
	descriptionShown     = 100
)

// A Query is the parameters of a search.
type Query struct {
	Words   string `json:"query,omitempty" jsonschema:"Words from names, tags, catalogs or descriptions; an asset needs only one of them. Without any, the reply also lists the catalogs."`
	Kind    string `json:"kind,omitempty" jsonschema:"Only model (objects, collections, model files), material (texture sets too), world (HDRIs too) or node_group."`
	Catalog string `json:"catalog,omitempty" jsonschema:"Only this catalog and those in it, such as Furniture/Chairs."`
	Source  string `json:"source,omitempty" jsonschema:"Only project or one library. polyhaven searches Poly Haven's free assets on the internet instead."`
	Limit   int    `json:"limit,omitempty" jsonschema:"How many to return: 10 by default, 40 at most."`
}

// Found is the result of a search.
type Found struct {
	Assets []Hit `json:"assets"`
	// More is how many others fit too.
	More int `json:"more,omitempty"`
	// Catalogs counts the assets in the fullest ones.
	Catalogs    map[string]int    `json:"catalogs,omitempty"`
	Skipped     []transfer.Remark `json:"skipped,omitempty"`
	MoreSkipped int               `json:"more_skipped,omitempty"`
	Credit      string            `json:"credit,omitempty"`
	Hint        string            `json:"hint,omitempty"`
	// Sheet is a JPEG of the assets' thumbnails in their order, or nil.
	Sheet []byte `json:"-"`
}

// A Hit is an asset as a client is told of it.
type Hit struct {
	ID          string   `json:"id"`
	Kind        string   `json:"kind"`
	Catalog     string   `json:"catalog,omitempty"`
	Tags        []string `json:"tags,omitempty"`
	Description string   `json:"description,omitempty"`
}

// Search returns the assets that fit best. It changes no scene, and uses the network only for Poly Haven.
func (b *Browser) Search(ctx context.Context, q Query) (*Found, error) {
	if err := q.check(); err != nil {
		return nil, err
	}
	found := &Found{Assets: []Hit{}}
	all, err := b.gather(ctx, q.Source, found)
	if err != nil {
		return nil, err
	}
	all = slices.DeleteFunc(all, func(a asset) bool { return q.Kind != "" && uses[a.kind] != uses[q.Kind] })
	fitting := rank(slices.DeleteFunc(slices.Clone(all), func(a asset) bool { return !a.isIn(q.Catalog) }), q.Words)
	shown, more := firstOf(fitting, cmp.Or(q.Limit, usualLimit))
	found.More = more
	for _, each := range shown {
		found.Assets = append(found.Assets, each.hit())
	}
	switch {
	case len(shown) == 0:
		found.Catalogs, found.Hint = fullestCatalogs(all), b.hintForNothing(q.Source)
	case q.Words == "":
		found.Catalogs = fullestCatalogs(fitting)
	}
	found.Sheet, err = contactSheet(ctx, shown)
	return found, err
}

func (q *Query) check() error {
	q.Kind = strings.ToLower(q.Kind)
	if q.Kind != "" && uses[q.Kind] == "" {
		return bridge.Errorf(bridge.BadRequest, "there is no kind of asset %q", q.Kind).WithHint("%s",
			config.Suggest("", q.Kind, slices.Collect(maps.Keys(uses)), "use model, material, world or node_group"))
	}
	if q.Limit < 0 || q.Limit > maxLimit || len(q.Words) > maxQueryBytes {
		return bridge.Errorf(bridge.BadRequest, "limit is at most %d, and query a few words", maxLimit)
	}
	return nil
}

// gather returns the assets of one source, or of all on this machine, and notes in found what it passed over.
func (b *Browser) gather(ctx context.Context, source string, found *Found) ([]asset, error) {
	if isPolyHaven(source) {
		return b.polyHavenAssets(ctx, found)
	}
	libraries := b.libraries()
	if source != "" {
		only, err := b.libraryCalled(libraries, source)
		if err != nil {
			return nil, err
		}
		libraries = []*library{only}
	}
	var all []asset
	var skipped []transfer.Remark
	for _, l := range libraries {
		assets, err := b.assetsIn(ctx, l)
		if err != nil && (source != "" || ctx.Err() != nil) {
			return nil, err
		}
		if err != nil {
			skipped = slices.Insert(skipped, 0, transfer.Remark{Path: l.name, Reason: err.Error()})
		}
		slices.SortFunc(l.passedOver, func(a, b transfer.Remark) int { return cmp.Compare(a.Path, b.Path) })
		all, skipped = append(all, assets...), append(skipped, l.passedOver...)
	}
	found.Skipped, found.MoreSkipped = firstOf(skipped, remarksShown)
	return all, nil
}

func (b *Browser) libraryCalled(libraries []*library, name string) (*library, error) {
	var names []string
	for _, l := range libraries {
		if strings.EqualFold(l.name, name) {
			return l, nil
		}
		names = append(names, l.name)
	}
	if _, err := b.Host.Project(); err != nil && strings.EqualFold(name, config.ProjectSource) {
		return nil, err
	}
	names = append(names, config.PolyHavenSource)
	return nil, bridge.Errorf(bridge.NotFound, "there is no source of assets %q", name).
		WithHint("%s", config.Suggest("", name, names, "the sources are "+strings.Join(names, ", ")))
}

func (b *Browser) hintForNothing(source string) string {
	hint := "try other words, or a catalog"
	if isPolyHaven(source) {
		return hint
	}
	if len(b.Config.AssetLibraries) == 0 {
		hint = "there is no library; the user can name folders under asset_libraries in hosts.yaml"
	}
	if b.Config.PolyHaven != polyHavenOff {
		hint += "; source polyhaven searches the internet"
	}
	return hint
}

func (a asset) isIn(catalog string) bool {
	catalog = strings.ToLower(strings.Trim(catalog, "/ "))
	return catalog == "" || strings.HasPrefix(strings.ToLower(a.catalog)+"/", catalog+"/")
}

func (a asset) hit() Hit {
	hit := Hit{ID: a.id, Kind: a.kind, Description: shorten(a.description, descriptionShown)}
	// A loose asset's catalog is its folder, which its id has.
	if !strings.Contains(a.id, "/"+a.catalog+"/") {
		hit.Catalog = shorten(a.catalog, descriptionShown)
	}
	tags, _ := firstOf(a.tags, tagsShown)
	for _, tag := range tags {
		hit.Tags = append(hit.Tags, shorten(tag, descriptionShown))
	}
	return hit
}

func shorten(text string, length int) string {
	if letters := []rune(text); len(letters) > length {
		return string(letters[:length-1]) + "…"
	}
	return text
}

func fullestCatalogs(assets []asset) map[string]int {
	counts := map[string]int{}
	for _, each := range assets {
		if each.catalog != "" {
			counts[shorten(each.catalog, descriptionShown)]++
		}
	}
	names := slices.SortedFunc(maps.Keys(counts), func(a, b string) int {
		return cmp.Or(counts[b]-counts[a], cmp.Compare(a, b))
	})
	for _, name := range names[min(len(names), catalogsShown):] {
		delete(counts, name)
	}
	return counts
}

// A word ends where a capital follows a small letter, as in ArmChair.
var word = regexp.MustCompile(`\p{Lu}+[\p{Ll}\pM]*|[\p{Ll}\p{Lo}\p{Lm}\pM]+|\pN+`)

// stems remembers the stem of each word, since most words come in many assets.
type stems map[string]string

func (s stems) of(text string) (found []string) {
	for _, each := range word.FindAllString(text, -1) {
		if _, known := s[each]; !known {
			s[each] = english.Stem(each, true)
		}
		found = append(found, s[each])
	}
	return found
}

// rank returns the assets that have any of the words, the best first. With no words, it returns all.
func rank(assets []asset, query string) []asset {
	known := stems{}
	wanted := slices.DeleteFunc(known.of(query), english.IsStopWord)
	scores := map[string]int{}
	if len(wanted) > 0 {
		for _, each := range assets {
			scores[each.id] = each.score(wanted, known)
		}
		assets = slices.DeleteFunc(assets, func(a asset) bool { return scores[a.id] == 0 })
	}
	slices.SortFunc(assets, func(a, b asset) int {
		return cmp.Or(scores[b.id]-scores[a.id], cmp.Compare(b.popularity, a.popularity), cmp.Compare(a.id, b.id))
	})
	return assets
}

// score counts each word where it weighs most. A part of a word, as chair is of armchair, counts half.
func (a asset) score(wanted []string, known stems) (total int) {
	const shortestPart = 4
	fields := []struct {
		words  []string
		weight int
	}{
		{known.of(a.name), 8},
		{known.of(strings.Join(a.tags, " ")), 6},
		{known.of(a.catalog + " " + a.kind), 4},
		{known.of(a.description + " " + a.place()), 2},
	}
	for _, each := range wanted {
		best := 0
		isPart := func(other string) bool { return len(each) >= shortestPart && strings.Contains(other, each) }
		for _, field := range fields {
			if slices.Contains(field.words, each) {
				best = max(best, field.weight)
			} else if slices.ContainsFunc(field.words, isPart) {
				best = max(best, field.weight/2)
			}
		}
		total += best
	}
	return total
}

// place is the asset's file without its extension, whose folders and name often say what it is.
func (a asset) place() string {
	if len(a.files) == 0 {
		return ""
	}
	return strings.TrimSuffix(a.files[0], path.Ext(a.files[0]))
}
