package transfer

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"slices"
	"strings"
	"sync/atomic"

	"snail/bridge"
)

// What a request's two lines add to its payloads, near enough.
const lineOverhead = 330

// remote is the folder on the host.
type remote struct {
	streams *Streams
	place   Place
	// attempt lets the service tell one copier's blocks from those of one that was cut off.
	attempt atomic.Pointer[string]
	wire    atomic.Int64
}

// A fileRequest is the manifest of any request; each command reads its own fields.
type fileRequest struct {
	Area    string  `json:"area,omitempty"`
	Folder  escaped `json:"folder,omitempty"`
	Attempt *string `json:"attempt,omitempty"`
	// How the request's data is packed, and how hard to compress the reply's.
	Zlib   bool `json:"zlib,omitempty"`
	Stride int  `json:"stride,omitempty"`
	Level  int  `json:"level,omitempty"`

	Scope   []escaped `json:"scope,omitempty"`
	Known   []string  `json:"known,omitempty"`
	Claim   bool      `json:"claim,omitempty"`
	Share   bool      `json:"share,omitempty"`
	Pieces  []*piece  `json:"pieces,omitempty"`
	Partial bool      `json:"partial,omitempty"`
	Changes []change  `json:"changes,omitempty"`
	Name    escaped   `json:"name,omitempty"`
	Slice   int       `json:"slice,omitempty"`

	data [][]byte
	// replyBytes is what the reply's data is expected to weigh on the link, and maxReply what it may unpack to.
	replyBytes, maxReply int
}

type fileReply struct {
	Zlib     bool      `json:"zlib"`
	Place    place     `json:"place"`
	Changed  []int     `json:"changed"`
	Outcomes []outcome `json:"outcomes"`
	data     []byte
}

func errGarbled() error {
	return bridge.Errorf(bridge.Corrupt, "the host's answer does not fit the request")
}

func (r *remote) exchange(ctx context.Context, command string, a fileRequest) (*fileReply, error) {
	a.Area, a.Folder, a.Attempt = r.place.Area, escaped(r.place.Folder), r.attempt.Load()
	manifest, err := json.Marshal(a)
	if err != nil {
		return nil, err
	}
	type sizes struct {
		Manifest int `json:"manifest"`
	}
	head := deflate(manifest, fast)
	request := bridge.Request{
		Command: command, Params: sizes{len(head)}, Payload: append([][]byte{head}, a.data...),
		Project: r.place.Project, Agent: r.place.Agent,
	}
	sent := length(request.Payload)
	reply, err := r.streams.call(ctx, request, sent, a.replyBytes)
	if err != nil {
		return nil, err
	}
	r.wire.Add(int64(sent + len(reply.Payload) + lineOverhead))

	var got sizes
	var result fileReply
	if reply.Decode(&got) != nil || got.Manifest < 0 || got.Manifest > len(reply.Payload) {
		return nil, errGarbled()
	}
	manifest, err = inflate(reply.Payload[:got.Manifest], 16<<20)
	if err != nil || json.Unmarshal(manifest, &result) != nil {
		return nil, errGarbled()
	}
	result.data = reply.Payload[got.Manifest:]
	if result.Zlib {
		if result.data, err = inflate(result.data, a.maxReply); err != nil {
			return nil, errGarbled()
		}
	}
	return &result, nil
}

// outcomes makes an exchange that has one outcome for each piece or change, and divides its data among them.
func (r *remote) outcomes(ctx context.Context, command string, a fileRequest) ([]outcome, error) {
	result, err := r.exchange(ctx, command, a)
	if err != nil {
		return nil, err
	}
	if len(result.Outcomes) != len(a.Pieces)+len(a.Changes) {
		return nil, errGarbled()
	}
	for i := range result.Outcomes {
		o := &result.Outcomes[i]
		if o.Length < 0 || o.Length > len(result.data) || (o.Stamp != "" && !o.Stamp.valid()) {
			return nil, errGarbled()
		}
		o.data, result.data = result.data[:o.Length], result.data[o.Length:]
	}
	return result.Outcomes, nil
}

// tree lists scope in one exchange. The host sends only the buckets in which it differs from known.
func (r *remote) tree(ctx context.Context, scope []string, known tree, claim, share bool) (tree, place, error) {
	a := fileRequest{Known: known.bucketDigests(), Claim: claim, Share: share, Level: 1, maxReply: 256 * maxEntries}
	for _, name := range scope {
		a.Scope = append(a.Scope, escaped(name))
	}
	result, err := r.exchange(ctx, "file_tree", a)
	if err != nil {
		return nil, place{}, err
	}
	listed := make(tree, len(known))
	for name, s := range known {
		if !slices.Contains(result.Changed, bucketOf(name)) {
			listed[name] = s
		}
	}
	for rest := string(result.data); rest != ""; {
		var name, s string
		name, rest, _ = strings.Cut(rest, "\x00")
		s, rest, _ = strings.Cut(rest, "\x00")
		listed[name] = stamp(s)
		if len(listed) > maxEntries {
			return nil, place{}, errGarbled()
		}
	}
	return listed, result.Place, nil
}

// sign returns an empty signature with its error.
func (r *remote) sign(ctx context.Context, name string, slice int) (signature, error) {
	result, err := r.exchange(ctx, "file_sign", fileRequest{Name: escaped(name), Slice: slice})
	if err != nil {
		return signature{slice: slice}, err
	}
	return signature{slice: slice, sums: result.data}, nil
}

func (r *remote) sums(ctx context.Context, files []*piece, partial bool) ([]outcome, error) {
	outcomes, err := r.outcomes(ctx, "file_sums", fileRequest{Pieces: files, Partial: partial})
	if slices.ContainsFunc(outcomes, func(o outcome) bool { return len(o.data)%sha256.Size != 0 }) {
		return nil, errGarbled()
	}
	return outcomes, err
}

func (r *remote) read(ctx context.Context, pieces []*piece) ([]outcome, error) {
	a := fileRequest{Pieces: pieces, Level: r.streams.effort().farLevel()}
	for _, p := range pieces {
		if p.ops != nil {
			p.Spans = newSpans(p.ops)
		}
		a.replyBytes += newBytes(p.ops, p.Stamp.blockLen(p.Block))
	}
	a.maxReply = a.replyBytes
	return r.outcomes(ctx, "file_get", a)
}

func (r *remote) prepare(ctx context.Context, pieces []*piece) (preparedChunk, error) {
	a, least := fileRequest{Pieces: pieces}, none
	for _, p := range pieces {
		p.Ops = len(p.ops)
		p.Length = len(p.ops)*opSize + len(p.data)
		if p.ops != nil {
			// Ops are mostly zeros, and few.
			a.data, least = append(a.data, appendOps(nil, p.ops)), fast
		}
		a.data, p.data = append(a.data, p.data), nil
	}
	err := compute(ctx, func() {
		if packed, stride := pack(a.data, max(least, r.streams.effort())); packed != nil {
			a.data, a.Zlib, a.Stride = [][]byte{packed}, true, stride
		}
	})
	write := func(ctx context.Context) ([]outcome, error) {
		outcomes, err := r.outcomes(ctx, "file_put", a)
		for _, part := range a.data {
			if err == nil && len(part) == blockSize {
				freeBlocks.Put((*[blockSize]byte)(part))
			}
		}
		return outcomes, err
	}
	return preparedChunk{length(a.data), write}, err
}

func length(parts [][]byte) (total int) {
	for _, part := range parts {
		total += len(part)
	}
	return total
}

func (r *remote) apply(ctx context.Context, changes []change) ([]outcome, error) {
	return r.outcomes(ctx, "file_apply", fileRequest{Changes: changes})
}
