package host

import (
	"bytes"
	"context"
	"encoding/json"
	"io"

	"github.com/klauspost/compress/gzip"

	"snail/bridge"
)

const maxDocumentBytes = 512 << 20

// SendDocument is [Host.Send] with documents that are too long for a line, and travel as compressed bytes.
// send goes with the request, and the reply's is decoded into receive. Either may be nil.
func (h *Host) SendDocument(ctx context.Context, request bridge.Request, send, receive any) (bridge.Reply, error) {
	if send != nil {
		var packed bytes.Buffer
		packer, _ := gzip.NewWriterLevel(&packed, gzip.BestSpeed) // The level is a valid one.
		if err := json.NewEncoder(packer).Encode(send); err != nil {
			return bridge.Reply{}, err
		}
		packer.Close()
		request.Payload = [][]byte{packed.Bytes()}
	}
	reply, err := h.Send(ctx, request)
	if err != nil || receive == nil {
		return reply, err
	}
	document, err := gzip.NewReader(bytes.NewReader(reply.Payload))
	if err == nil {
		err = json.NewDecoder(io.LimitReader(document, maxDocumentBytes)).Decode(receive)
	}
	if err != nil {
		err = bridge.Errorf(bridge.Corrupt, "the service answered %s with something else: %w", request.Command, err)
	}
	return reply, err
}
