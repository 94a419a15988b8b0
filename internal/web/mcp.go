package web

import (
	"bytes"
	"context"
	"crypto/rand"
	"encoding/json"
	"io"
	"net/http"
	"slices"
	"sync"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"snail/addon"
	"snail/bridge"
	"snail/internal/keys"
	"snail/internal/tools"
)

const (
	sessionHeader = "Mcp-Session-Id"
	// A key's caller that was used longest ago makes way for one more than this.
	callersPerKey = 64
	callerLife    = 24 * time.Hour
)

// callerID tells callers apart. A client without a session is recognised by its key and name.
type callerID struct{ digest, agent, session string }

// A caller is one MCP client, with its own tool list.
type caller struct {
	id      callerID
	client  *tools.Client
	handler http.Handler
	// end cancels its open requests.
	life context.Context
	end  context.CancelFunc
	used time.Time
}

type callers struct {
	tools *tools.Server
	// tokenAgent names a holder of the token that does not name itself.
	tokenAgent string
	closing    sync.WaitGroup

	mu  sync.Mutex
	all []*caller // the one used longest ago comes first
}

// mcp gives a client that opens with initialize a session, and serves any other request by itself.
func (s *server) mcp(r *request) error {
	body, err := r.body(maxCallBytes)
	if err != nil {
		return err
	}
	r.Body = io.NopCloser(bytes.NewReader(body))
	id := callerID{r.key.Digest, r.agent, r.Header.Get(sessionHeader)}
	resumes := id.session != ""
	var message struct{ Method string }
	if !resumes && json.Unmarshal(body, &message) == nil && message.Method == "initialize" {
		id.session = rand.Text()
	}
	c := s.callers.find(id, func() *caller {
		if resumes {
			return nil
		}
		return s.newCaller(r, id)
	})
	if c == nil {
		return bridge.Errorf(bridge.NotFound, "the session has ended").WithHint("initialize a new one")
	}
	ctx, cancel := context.WithCancel(r.Context())
	defer cancel()
	defer context.AfterFunc(c.life, cancel)()
	c.handler.ServeHTTP(r.w, r.WithContext(ctx))
	if resumes && r.Method == http.MethodDelete {
		s.callers.drop(func(other *caller) bool { return other == c })
	}
	return nil
}

func (s *server) newCaller(r *request, id callerID) *caller {
	key := r.key
	c := &caller{id: id, client: s.callers.tools.NewClient(tools.Visitor{
		Agent: id.agent, Session: id.session, NoPython: !key.Has(keys.Python),
		Access:  func(command addon.Command, params []byte) error { return permit(key, command, params) },
		Move:    linkCommands{s, key, r.base()}.command,
		Observe: s.metrics.observer(key.Name),
	})}
	c.life, c.end = context.WithCancel(s.life)
	c.handler = mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return c.client.MCP },
		&mcp.StreamableHTTPOptions{
			Stateless: id.session == "", PropagateRequestCancellation: true,
			DisableLocalhostProtection: true, // checkOrigin does that, and knows the public URL.
		})
	return c
}

// permit is a key's [tools.Access].
func permit(key keys.Key, command addon.Command, params []byte) error {
	need := keys.Write
	switch {
	case command.Name == "wait":
		return nil // It gives only what an earlier call was permitted.
	case command.Reads(params), params == nil && len(command.ReadingActions) > 0 && key.Has(keys.Read):
		need = keys.Read
	case command.Name == "python":
		need = keys.Python
	case command.Skill == "farm":
		need = keys.Farm
	case command.Name == "render_animation": // It queues a job, and its frames replace files.
		return key.Permit(command.Tool, keys.Farm, keys.Delete)
	case command.Effect == "destructive":
		need = keys.Delete
	}
	return key.Permit(command.Tool, need)
}

// find returns the caller with this id, or else what create returns.
func (cs *callers) find(id callerID, create func() *caller) *caller {
	cs.drop(func(c *caller) bool { return time.Since(c.used) > callerLife })
	cs.mu.Lock()
	defer cs.mu.Unlock()
	var c *caller
	if i := slices.IndexFunc(cs.all, func(c *caller) bool { return c.id == id }); i >= 0 {
		c = cs.all[i]
		cs.all = slices.Delete(cs.all, i, i+1)
	} else {
		c = create()
	}
	if c == nil {
		return nil
	}
	ofKey := slices.DeleteFunc(slices.Clone(cs.all), func(other *caller) bool { return other.id.digest != id.digest })
	if len(ofKey) >= callersPerKey {
		cs.dropLocked(func(other *caller) bool { return other == ofKey[0] })
	}
	c.used = time.Now()
	cs.all = append(cs.all, c)
	return c
}

func (cs *callers) drop(matches func(*caller) bool) {
	cs.mu.Lock()
	defer cs.mu.Unlock()
	cs.dropLocked(matches)
}

func (cs *callers) dropLocked(matches func(*caller) bool) {
	cs.all = slices.DeleteFunc(cs.all, func(c *caller) bool {
		if !matches(c) {
			return false
		}
		cs.closing.Go(func() {
			c.end()
			c.client.Close()
			for session := range c.client.MCP.Sessions() {
				session.Close()
			}
		})
		return true
	})
}

func (cs *callers) close() {
	cs.drop(func(*caller) bool { return true })
	cs.closing.Wait()
}
