package cluster

import (
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"net"
	"slices"
	"strings"

	"github.com/hbulk/hbulk/internal/fault"
	"github.com/hbulk/hbulk/internal/hadoop"
	"github.com/hbulk/hbulk/internal/hadoop/kerberos"
)

// wrappedSize is the most data in one wrapped message that we send.
const wrappedSize = 60 << 10

const fallbackAllowed = "hbase.ipc.client.fallback-to-simple-auth-allowed"

var errPlainServer = fault.Denied.Errorf("the server does not use Kerberos, though hbase-site.xml says so: use its own site files " +
	"(--source-conf, for the source of a copy), or set " + fallbackAllowed)

// useKerberos logs in, if the cluster's configuration asks for that.
func (s *settings) useKerberos(account *hadoop.Account) (err error) {
	if !s.site.HBaseUsesKerberos() {
		return nil
	}
	if s.protection, err = kerberos.ParseProtection(cmp.Or(s.site["hbase.rpc.protection"], "authentication")); err != nil {
		return fmt.Errorf("hbase.rpc.protection: %w", err)
	}
	if s.login, err = account.Login(); err == nil {
		s.user = s.login.ShortName()
	}
	return err
}

func (s *settings) principalOf(to Endpoint) (kerberos.Service, error) {
	key := "hbase.regionserver.kerberos.principal"
	if to.Service == MasterService {
		key = "hbase.master.kerberos.principal"
	}
	if s.site[key] == "" {
		return kerberos.Service{}, fmt.Errorf("hbase-site.xml has no %s", key)
	}
	host, _, err := net.SplitHostPort(to.Address)
	if err != nil {
		return kerberos.Service{}, err
	}
	asNamed := strings.EqualFold(s.site["hbase.unsafe.client.kerberos.hostname.disable.reversedns"], "true")
	return s.login.Find(kerberos.Server{Principal: s.site[key], Host: host, AsNamed: asNamed})
}

// authenticate goes through SASL, and leaves the connection signing or sealing if that was agreed.
func (s *settings) authenticate(c *conn, to Endpoint) error {
	service, err := s.principalOf(to)
	if err != nil {
		return err
	}
	session, token, err := s.login.Begin(service)
	if err != nil {
		return err
	}
	if err := writeFrame(c.out, token); err != nil {
		return Transient(err)
	}
	token, err = readChallenge(c.in)
	if errors.Is(err, errPlainServer) && strings.EqualFold(s.site[fallbackAllowed], "true") {
		return nil // the server has passed over our token, and takes the header's word for the user
	} else if err != nil {
		return fmt.Errorf("authenticating to %s: %w", service, err)
	}
	if token, err = session.Agree(token, s.protection); err != nil {
		return err
	}
	if err := writeFrame(c.out, token); err != nil {
		return Transient(err)
	}
	if session.Protection != kerberos.Authentication {
		wrapped := &wrappedStream{session: session, in: c.in, out: c.out}
		c.in, c.out = wrapped, wrapped
	}
	return nil
}

// readChallenge reads a status, and then either a token or an exception's class and message.
func readChallenge(in io.Reader) ([]byte, error) {
	const switchToSimple = "\x00\x00\x00\x00\xFF\xFF\xFF\xA8"
	var front [8]byte
	if _, err := io.ReadFull(in, front[:]); err != nil {
		return nil, Transient(err)
	}
	if string(front[:]) == switchToSimple {
		return nil, errPlainServer
	}
	first, err := readFrame(io.MultiReader(strings.NewReader(string(front[4:])), in), nil)
	if err != nil || binary.BigEndian.Uint32(front[:]) == 0 {
		return first, Transient(err)
	}
	message, _ := readFrame(in, nil) // the class alone will do
	return nil, NewRemoteError(string(first), string(message), true)
}

// wrappedStream carries a connection's bytes inside wrapped messages.
type wrappedStream struct {
	session *kerberos.Session
	in      io.Reader
	out     io.Writer
	unread  []byte
}

func (w *wrappedStream) Read(data []byte) (int, error) {
	for len(w.unread) == 0 {
		token, err := readFrame(w.in, nil)
		if err == nil {
			w.unread, err = w.session.Unwrap(token)
		}
		if err != nil {
			return 0, err
		}
	}
	n := copy(data, w.unread)
	w.unread = w.unread[n:]
	return n, nil
}

func (w *wrappedStream) Write(data []byte) (n int, err error) {
	for chunk := range slices.Chunk(data, wrappedSize) {
		token, err := w.session.Wrap(chunk)
		if err == nil {
			err = writeFrame(w.out, token)
		}
		if err != nil {
			return n, err
		}
		n += len(chunk)
	}
	return n, nil
}
