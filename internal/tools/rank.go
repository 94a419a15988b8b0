package tools

import (
	"cmp"
	_ "embed"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strings"

	"github.com/kljensen/snowball/english"
	"go.yaml.in/yaml/v3"
)

//go:embed words.yaml
var wordsFile []byte

// A vocabulary is words.yaml: how artists ask for the tools.
type vocabulary struct {
	// Filler are the words that say nothing.
	Filler string
	// Particles say something only beside another word, as "off" does in "take off".
	Particles string
	// Synonyms are groups of words that count as the first of their group.
	Synonyms []string
	// Tools has phrases, between commas, for each command.
	Tools map[string]string
}

func readVocabulary() (v vocabulary) {
	if err := yaml.Unmarshal(wordsFile, &v); err != nil {
		panic(err) // The file is part of the build.
	}
	return v
}

// How much a word counts, by where a tool has it.
const (
	inName          = 3.0
	inPhrase        = 2.5
	inSummary       = 1.0
	inDescription   = 0.3
	inParameterName = 0.4
	inParameterText = 0.1
)

const (
	// A term of this weight counts half as much as any can, so repeating it gains less and less.
	halfWeight = 1.2
	// A tool that scores less than this share of the request's own words has only a stray one in common with it.
	strayShare = 0.4
	// A tool that scores less than this share of the best one is not worth a client's tokens.
	leastShare = 0.25
	// A particle by itself counts this much of another word.
	particleShare = 0.3
)

// An index ranks tools by the terms that they share with a request, in the manner of BM25.
// A term is the stem of a word, or two that follow each other.
type index struct {
	filler    []string
	particles []string
	synonyms  map[string]string
	tools     []*tool
	// weights has, for each term, its weight in the tools that have it.
	weights map[string]map[*tool]float64
}

func newIndex(tools []*tool) *index {
	words := readVocabulary()
	x := &index{
		filler: strings.Fields(words.Filler), synonyms: map[string]string{},
		tools: tools, weights: map[string]map[*tool]float64{},
	}
	for _, group := range words.Synonyms {
		members := strings.Fields(group)
		for _, word := range members {
			x.synonyms[english.Stem(word, false)] = english.Stem(members[0], false)
		}
	}
	x.particles = x.stems(words.Particles)
	for _, t := range tools {
		x.add(t, t.Name, inName)
		x.add(t, t.summary(), inSummary)
		x.add(t, t.Description, inDescription)
		for phrase := range strings.SplitSeq(words.Tools[t.Name], ",") {
			// In a long phrase, each word says less by itself.
			x.add(t, phrase, inPhrase/float64(max(len(x.stems(phrase)), 1)))
		}
		for name, parameter := range t.declared().Properties {
			x.add(t, name+fmt.Sprint(parameter.Enum), inParameterName)
			x.add(t, parameter.Description, inParameterText)
		}
	}
	return x
}

func (x *index) add(t *tool, text string, weight float64) {
	for _, term := range x.terms(text) {
		if x.weights[term] == nil {
			x.weights[term] = map[*tool]float64{}
		}
		x.weights[term][t] += weight
	}
}

var word = regexp.MustCompile(`[\pL\pN]+`)

func (x *index) stems(text string) (stems []string) {
	for _, w := range word.FindAllString(strings.ToLower(text), -1) {
		if !slices.Contains(x.filler, w) {
			stem := english.Stem(w, false)
			stems = append(stems, cmp.Or(x.synonyms[stem], stem))
		}
	}
	return stems
}

func (x *index) terms(text string) []string {
	stems := x.stems(text)
	terms := slices.Clone(stems)
	for i := 1; i < len(stems); i++ {
		terms = append(terms, stems[i-1]+" "+stems[i])
	}
	slices.Sort(terms)
	return slices.Compact(terms)
}

// rank returns the allowed tools that fit a request, the best first, and whether that one clearly does.
func (x *index) rank(request string, allowed func(*tool) bool) (found []*tool, fits bool) {
	scores := map[*tool]float64{}
	for _, term := range x.terms(request) {
		rarity := x.rarity(term)
		for t, weight := range x.weights[term] {
			scores[t] += rarity * saturate(weight)
		}
	}
	found = slices.DeleteFunc(slices.Clone(x.tools), func(t *tool) bool { return scores[t] == 0 || !allowed(t) })
	slices.SortStableFunc(found, func(a, b *tool) int { return cmp.Compare(scores[b], scores[a]) })
	if len(found) == 0 {
		return nil, false
	}
	best := scores[found[0]]
	found = slices.DeleteFunc(found, func(t *tool) bool { return scores[t] < leastShare*best })
	asked := 0.0
	for _, stem := range x.stems(request) {
		asked += x.rarity(stem)
	}
	return found, best >= strayShare*asked
}

// rarity is higher the fewer tools have a term.
func (x *index) rarity(term string) float64 {
	spread := 1.0
	for _, weight := range x.weights[term] {
		spread += saturate(weight)
	}
	rarity := math.Log(float64(len(x.tools)) / spread)
	if slices.Contains(x.particles, term) {
		return particleShare * rarity
	}
	return rarity
}

func saturate(weight float64) float64 { return weight / (weight + halfWeight) }

// summary is the first sentence of the description.
func (t *tool) summary() string {
	line, _, _ := strings.Cut(t.Description, "\n")
	sentence, _, _ := strings.Cut(line, ". ")
	return strings.TrimSuffix(sentence, ".") + "."
}
