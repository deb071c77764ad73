package cluster

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"os"
	"slices"
	"strings"

	"github.com/hbulk/hbulk/internal/fault"
	"github.com/hbulk/hbulk/internal/hadoop/keystore"
	"github.com/hbulk/hbulk/internal/hadoop/siteconf"
)

const tlsEnabled = "hbase.client.netty.tls.enabled"

// tlsKeys are the names of one protocol's TLS settings.
type tlsKeys struct {
	enabled              string
	keyStore, trustStore string // before ".location" and ".password"
	checkName, reverse   string
	protocols            []string // the first that is set holds
	revocation           []string
}

// rpcTLS returns nil if the site does not ask for TLS to HBase's servers.
func rpcTLS(site siteconf.Settings) (*tlsClient, error) {
	const prefix = "hbase.rpc.tls."
	return newTLSClient(site, tlsKeys{
		enabled: tlsEnabled, keyStore: prefix + "keystore", trustStore: prefix + "truststore",
		checkName: "hbase.client.netty.tls.verify.server.hostname", reverse: prefix + "host-verification.reverse-dns.enabled",
		protocols:  []string{prefix + "enabledProtocols", prefix + "protocol"},
		revocation: []string{prefix + "clr", prefix + "ocsp"}, // as HBase spells it
	})
}

// zooKeeperTLS returns nil if the site does not ask for TLS to ZooKeeper.
func zooKeeperTLS(site siteconf.Settings) (*tlsClient, error) {
	base := "hbase.zookeeper.property."
	if site[base+"zookeeper.client.secure"] != "" { // HBase 2.6.1 hands the rest of a name to ZooKeeper as it is
		base += "zookeeper."
	}
	prefix := base + "ssl."
	return newTLSClient(site, tlsKeys{
		enabled: base + "client.secure", keyStore: prefix + "keyStore", trustStore: prefix + "trustStore",
		checkName: prefix + "hostnameVerification", reverse: prefix + "allowReverseDnsLookup",
		protocols:  []string{prefix + "enabledProtocols", prefix + "protocol"},
		revocation: []string{prefix + "crl", prefix + "ocsp"},
	})
}

// tlsClient secures connections as a site asks.
type tlsClient struct {
	keys               tlsKeys
	identity           tls.Certificate // empty without a key store
	trusted            *x509.CertPool  // nil for the system's
	checkName, reverse bool
	minVersion         uint16
}

func newTLSClient(site siteconf.Settings, keys tlsKeys) (_ *tlsClient, err error) {
	// A value such as "yes", or a variable that is not set, must not end in the clear.
	switch value := site[keys.enabled]; strings.ToLower(value) {
	case "", "false":
		return nil, nil
	case "true":
	default:
		return nil, fmt.Errorf("%s is %q: set it to true or false", keys.enabled, value)
	}
	for _, key := range keys.revocation {
		if strings.EqualFold(site[key], "true") {
			return nil, fmt.Errorf("%s asks whether certificates are revoked, which cannot be checked: to go on without, turn it off in a copy of hbase-site.xml", key)
		}
	}
	t := &tlsClient{
		keys: keys, minVersion: tls.VersionTLS12,
		checkName: !strings.EqualFold(site[keys.checkName], "false"), reverse: !strings.EqualFold(site[keys.reverse], "false"),
	}
	if i := slices.IndexFunc(keys.protocols, func(key string) bool { return site[key] != "" }); i >= 0 && site[keys.protocols[i]] == "TLSv1.3" {
		t.minVersion = tls.VersionTLS13
	}
	if t.identity, err = readStore(site, keys.keyStore, keystore.File.Identity); err != nil {
		return nil, err
	}
	if t.trusted, err = readStore(site, keys.trustStore, keystore.File.Trusted); err != nil {
		return nil, err
	}
	return t, nil
}

// readStore returns the zero value if the site names no such store.
func readStore[T any](site siteconf.Settings, key string, read func(keystore.File) (T, error)) (content T, err error) {
	file := keystore.File{Path: site[key+".location"], Password: site[key+".password"]}
	if file.Path == "" {
		return content, nil
	}
	if path := site[key+".passwordPath"]; path != "" { // only ZooKeeper has this
		text, err := os.ReadFile(path)
		if err != nil {
			return content, fmt.Errorf("%s.passwordPath: %w", key, err)
		}
		file.Password = strings.TrimRight(string(text), "\r\n")
	}
	if content, err = read(file); err == nil {
		return content, nil
	}
	if file.Password == "" && site["hadoop.security.credential.provider.path"] != "" {
		return content, fmt.Errorf("%w; credential providers are not read, so set %s.password, for example to ${env.NAME}", err, key)
	}
	return content, fmt.Errorf("%w (see %s.location and .password)", err, key)
}

// handshake secures a connection to host:port. Its error is final if the two sides do not agree.
func (t *tlsClient) handshake(ctx context.Context, socket net.Conn, address string) (net.Conn, error) {
	host, _, _ := net.SplitHostPort(address)
	ip, _, _ := net.SplitHostPort(socket.RemoteAddr().String())
	var distrust error
	secured := tls.Client(socket, &tls.Config{
		ServerName: host, MinVersion: t.minVersion,
		// Go's own check would refuse names that HBase accepts, so the whole of it is made in verify.
		InsecureSkipVerify: true,
		VerifyConnection: func(state tls.ConnectionState) error {
			distrust = t.verify(ctx, state.PeerCertificates, host, ip)
			return distrust
		},
		GetClientCertificate: func(*tls.CertificateRequestInfo) (*tls.Certificate, error) { return &t.identity, nil },
	})
	err := secured.HandshakeContext(ctx)
	_, notTLS := errors.AsType[tls.RecordHeaderError](err)
	switch {
	case err == nil:
		return secured, nil
	case distrust != nil:
		return nil, distrust
	case notTLS:
		return nil, fmt.Errorf("the server does not speak TLS, which %s asks for", t.keys.enabled)
	case isAlert(err):
		return nil, t.refusal(err)
	}
	return nil, Transient(fmt.Errorf("the handshake of TLS, which %s asks for: %w", t.keys.enabled, err))
}

// isAlert reports whether the server has ended TLS, and said why.
func isAlert(err error) bool {
	failure, ok := errors.AsType[*net.OpError](err)
	return ok && failure.Op == "remote error"
}

// refusal explains an alert before the first answer, which is final.
func (t *tlsClient) refusal(alert error) error {
	advice := "it may not accept the certificate in %s.location, or not from this host"
	if t.identity.Leaf == nil {
		advice = "it may need a client certificate, which %s.location names"
	}
	return fault.Denied.Errorf("the server refuses the TLS connection (%s): %s", alert.Error(), fmt.Sprintf(advice, t.keys.keyStore))
}

func (t *tlsClient) verify(ctx context.Context, chain []*x509.Certificate, host, ip string) error {
	options := x509.VerifyOptions{Roots: t.trusted, Intermediates: x509.NewCertPool()}
	for _, c := range chain[1:] {
		options.Intermediates.AddCert(c)
	}
	if _, err := chain[0].Verify(options); err != nil {
		return fault.Denied.Errorf("the server's TLS certificate is not trusted (see %s.location): %w", t.keys.trustStore, err)
	}
	if !t.checkName {
		return nil
	}
	// As in HBase, the common name counts if there is no other, and so does the address that the name has led to.
	named := *chain[0]
	if name := named.Subject.CommonName; len(named.DNSNames)+len(named.IPAddresses) == 0 {
		named.DNSNames, named.IPAddresses = []string{name}, []net.IP{net.ParseIP(name)}
	}
	fits := func(name string) bool { return named.VerifyHostname(name) == nil }
	if fits(host) || fits(ip) {
		return nil
	}
	if t.reverse && net.ParseIP(host) != nil {
		if names, _ := net.DefaultResolver.LookupAddr(ctx, ip); slices.ContainsFunc(names, fits) {
			return nil
		}
	}
	return fault.Denied.Errorf("the server's TLS certificate is for another host (see %s): %w", t.keys.checkName, named.VerifyHostname(host))
}
