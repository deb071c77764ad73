package cluster

import (
	"bufio"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"net"
	"slices"
	"syscall"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/hbulk/hbulk/internal/hbase/pb"
)

const (
	dialTimeout = 5 * time.Second
	// maxReplySize keeps a port that speaks another protocol from claiming gigabytes of memory.
	maxReplySize = 1 << 30
)

// conn carries one call at a time. Closing it is then a way to withdraw exactly that call.
type conn struct {
	socket   net.Conn
	tls      *tlsClient // nil in the clear
	in       io.Reader
	out      io.Writer
	lastID   uint32
	lastUsed time.Time
}

// dialAs connects to a server that is known to Kerberos by the principal of some service.
func (s *settings) dialAs(ctx context.Context, to Endpoint, principalOf Service) (*conn, error) {
	socket, err := (&net.Dialer{Timeout: dialTimeout}).DialContext(ctx, "tcp", to.Address)
	if err != nil {
		return nil, Transient(err)
	}
	defer context.AfterFunc(ctx, func() { _ = socket.Close() })()
	c, err := s.open(ctx, socket, to.Address)
	if err == nil {
		err = c.explain(s.greet(c, to, principalOf))
	}
	if err != nil {
		_ = socket.Close()
		return nil, err
	}
	return c, nil
}

// open starts TLS, if the site asks for it. Everything else then goes through it, even Kerberos.
func (s *settings) open(ctx context.Context, socket net.Conn, address string) (_ *conn, err error) {
	if err := socket.SetDeadline(time.Now().Add(s.rpcTimeout)); err != nil {
		return nil, Transient(err)
	}
	stream := socket
	if s.tls != nil {
		if stream, err = s.tls.handshake(ctx, socket, address); err != nil {
			return nil, err
		}
	}
	return &conn{socket: socket, tls: s.tls, in: bufio.NewReader(stream), out: stream}, nil
}

// explain looks for the cause of a failure before the first answer. In TLS 1.3 that is when a client
// learns that its certificate is refused.
func (c *conn) explain(err error) error {
	switch {
	case c.lastID > 1:
	case c.tls != nil && c.lastID == 0 && (errors.Is(err, syscall.ECONNRESET) || errors.Is(err, syscall.EPIPE)):
		// The server has hung up before our greeting, so its alert is still unread.
		if _, alert := c.in.Read(make([]byte, 1)); isAlert(alert) {
			return c.tls.refusal(alert)
		}
	case c.tls != nil && isAlert(err):
		return c.tls.refusal(err)
	case c.tls == nil && errors.Is(err, io.EOF):
		return fmt.Errorf("%w (a server that takes only TLS does this: see %s)", err, tlsEnabled)
	}
	return err
}

func (s *settings) greet(c *conn, to Endpoint, principalOf Service) error {
	const version, simpleAuth, kerberosAuth = 0, 0x50, 0x51
	method, user := byte(simpleAuth), &pb.ConnectionHeader_User{Name: &s.user}
	if s.login != nil {
		method, user.Name = kerberosAuth, &s.login.Principal // another name than the ticket's would ask for impersonation
	}
	if _, err := c.out.Write([]byte{'H', 'B', 'a', 's', version, method}); err != nil {
		return Transient(err)
	}
	if s.login != nil {
		if err := s.authenticate(c, Endpoint{to.Address, principalOf}); err != nil {
			return err
		}
	}
	header, err := proto.Marshal(&pb.ConnectionHeader{
		User:      user,
		Service:   new(string(to.Service)),
		CellCodec: new("org.apache.hadoop.hbase.codec.KeyValueCodec"),
		// Servers shape their answers by the client's version. These calls are those of 2.1 and later.
		Version: &pb.ConnectionHeader_Version{
			Text: new("2.1.0"), Url: new("hbulk"), Revision: new(""), Builder: new(""), Date: new(""), Checksum: new(""),
			Major: new(uint32(2)), Minor: new(uint32(1)),
		},
	})
	if err != nil {
		return err
	}
	return Transient(writeFrame(c.out, header))
}

func writeFrame(out io.Writer, data []byte) error {
	_, err := out.Write(append(binary.BigEndian.AppendUint32(nil, uint32(len(data))), data...))
	return err
}

// roundTrip sends a call and waits for its answer. After an error that is no RemoteError, the
// server may or may not have acted.
func (c *conn) roundTrip(ctx context.Context, call *Call, timeout time.Duration) error {
	c.lastID++
	frame := encodeRequest(c.lastID, call, timeout)
	if err := c.socket.SetDeadline(time.Now().Add(timeout)); err != nil {
		return Transient(err)
	}
	defer context.AfterFunc(ctx, func() { _ = c.socket.Close() })()
	parts := net.Buffers{frame, call.Cells}
	_, writeErr := parts.WriteTo(c.out)
	// A server that refuses a connection says why and hangs up, so read even if the write failed.
	frame, err := readFrame(c.in, call.ReplyCells)
	if err != nil {
		return c.explain(Transient(fmt.Errorf("no reply: %w", errors.Join(err, writeErr))))
	}
	return decodeReply(c.lastID, frame, call)
}

func readFrame(in io.Reader, buffer []byte) ([]byte, error) {
	var front [4]byte
	if _, err := io.ReadFull(in, front[:]); err != nil {
		return nil, err
	}
	size := int(binary.BigEndian.Uint32(front[:]))
	if size > maxReplySize {
		return nil, errors.New("this does not look like an HBase server")
	}
	buffer = slices.Grow(buffer[:0], size)[:size]
	_, err := io.ReadFull(in, buffer)
	return buffer, err
}

func encodeRequest(id uint32, call *Call, timeout time.Duration) []byte {
	header := &pb.RequestHeader{
		CallId: &id, Method: &call.Method, HasRequest: new(true), TimeoutMillis: new(uint32(timeout.Milliseconds())),
	}
	if len(call.Cells) > 0 {
		header.CellBlock = &pb.RequestHeader_CellBlock{Size: new(uint32(len(call.Cells)))}
	}
	frame := pb.AppendDelimited(pb.AppendDelimited(make([]byte, 4), header), call.Request)
	binary.BigEndian.PutUint32(frame, uint32(len(frame)-4+len(call.Cells)))
	return frame
}

func decodeReply(id uint32, frame []byte, call *Call) error {
	var header pb.ReplyHeader
	rest, err := pb.CutDelimited(frame, &header)
	if err != nil {
		return fmt.Errorf("the reply's header: %w", err)
	}
	if e := header.GetException(); e != nil {
		return NewRemoteError(e.GetClass(), e.GetStackTrace(), e.GetDoNotRetry())
	}
	if header.GetCallId() != id {
		return Transient(errors.New("the reply is to another call"))
	}
	if rest, err = pb.CutDelimited(rest, call.Reply); err != nil {
		return fmt.Errorf("the reply: %w", err)
	}
	call.ReplyCells = frame[:copy(frame, rest)]
	return nil
}
