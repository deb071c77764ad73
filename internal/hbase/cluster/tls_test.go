package cluster

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"net"
	"strings"
	"testing"
	"time"
)

func TestHostOfACertificate(t *testing.T) {
	public, private, _ := ed25519.GenerateKey(nil)
	common := pkix.Name{CommonName: "rs1.example"}
	for name, test := range map[string]struct {
		certificate x509.Certificate
		fits        bool
	}{
		"its name":                   {x509.Certificate{DNSNames: []string{"RS1.example"}}, true},
		"a wildcard":                 {x509.Certificate{DNSNames: []string{"*.example"}}, true},
		"its address":                {x509.Certificate{IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)}}, true},
		"only a common name":         {x509.Certificate{Subject: common}, true},
		"a common name among others": {x509.Certificate{Subject: common, DNSNames: []string{"rs2.example"}}, false},
		"another common name":        {x509.Certificate{Subject: pkix.Name{CommonName: "rs2.example"}}, false},
		"no name":                    {x509.Certificate{}, false},
	} {
		test.certificate.NotAfter = time.Now().Add(time.Hour)
		data, err := x509.CreateCertificate(rand.Reader, &test.certificate, &test.certificate, public, private)
		if err != nil {
			t.Fatal(err)
		}
		chain, _ := x509.ParseCertificates(data)
		client := &tlsClient{trusted: x509.NewCertPool()}
		if client.verify(t.Context(), chain, "rs1.example", "127.0.0.1") == nil {
			t.Errorf("%s: without a check of the name, anyone is trusted", name)
		}
		client.trusted.AddCert(chain[0])
		client.checkName = true
		if err := client.verify(t.Context(), chain, "rs1.example", "127.0.0.1"); (err == nil) != test.fits {
			t.Errorf("%s: %v", name, err)
		}
	}
}

func TestARefusedCertificateIsNamedThoughTheServerHangsUpFirst(t *testing.T) {
	public, private, _ := ed25519.GenerateKey(nil)
	template := &x509.Certificate{NotAfter: time.Now().Add(time.Hour)}
	data, _ := x509.CreateCertificate(rand.Reader, template, template, public, private)
	certificate, err := x509.ParseCertificate(data)
	if err != nil {
		t.Fatal(err)
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	hungUp := make(chan struct{})
	go func() {
		defer close(hungUp)
		socket, err := listener.Accept()
		if err != nil {
			return
		}
		own := tls.Certificate{Certificate: [][]byte{data}, PrivateKey: private}
		_ = tls.Server(socket, &tls.Config{Certificates: []tls.Certificate{own}, ClientAuth: tls.RequireAnyClientCert}).Handshake()
		_ = socket.(*net.TCPConn).SetLinger(0)
		_ = socket.Close()
	}()

	s, to := &settings{tls: &tlsClient{trusted: x509.NewCertPool()}, rpcTimeout: time.Minute}, Endpoint{Address: listener.Addr().String()}
	s.tls.trusted.AddCert(certificate)
	socket, err := net.Dial("tcp", to.Address)
	if err != nil {
		t.Fatal(err)
	}
	defer socket.Close()
	c, err := s.open(t.Context(), socket, to.Address)
	if err != nil {
		t.Fatal(err)
	}
	<-hungUp
	for err == nil { // until the reset has arrived
		err = s.greet(c, to, to.Service)
	}
	if err = c.explain(err); !strings.Contains(err.Error(), "may need a client certificate") {
		t.Error(err)
	}
}
