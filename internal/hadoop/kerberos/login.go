// Package kerberos keeps a user logged in, and speaks SASL's GSSAPI mechanism.
package kerberos

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"os"
	"strings"
	"sync"
	"time"

	"github.com/jcmturner/gokrb5/v8/client"
	"github.com/jcmturner/gokrb5/v8/config"

	"github.com/hbulk/hbulk/internal/fault"
	"github.com/hbulk/hbulk/internal/hadoop/siteconf"
)

// The environment variables that name Kerberos's settings, a keytab, and the principal in it. The last is
// Hadoop's, and the others are MIT's.
const (
	ConfigVariable    = "KRB5_CONFIG"
	KeytabVariable    = "KRB5_CLIENT_KTNAME"
	PrincipalVariable = "KRB5PRINCIPAL"
)

// ConfigFiles returns the list of krb5.conf files in an environment.
func ConfigFiles(getenv func(string) string) string {
	return cmp.Or(getenv(ConfigVariable), "/etc/krb5.conf")
}

// Login is a ticket-granting ticket that is replaced halfway through its life, until it is
// closed. It is safe for concurrent use.
type Login struct {
	Principal string // with its realm
	Keytab    string // empty if the ticket comes from a cache
	Config    string // a krb5.conf that needs no other file

	closed    chan struct{}
	config    *config.Config
	caches    []string // where a ticket may be, the likeliest first
	rules     string   // that make a user of a principal
	hdfsRealm string
	names     resolver

	lock     sync.Mutex
	ticket   *grant
	client   *client.Client
	trouble  error // of the last attempt to replace the ticket
	services map[Server]Service
}

// LogIn uses a keytab if one is named, and else the ticket cache. Close the login when done.
func LogIn(site siteconf.Settings, getenv func(string) string) (*Login, error) {
	l := &Login{
		Keytab:    strings.TrimPrefix(cmp.Or(getenv(KeytabVariable), site["hbase.client.keytab.file"]), "FILE:"),
		Principal: cmp.Or(getenv(PrincipalVariable), site["hbase.client.keytab.principal"]),
		rules:     site["hadoop.security.auth_to_local"],
		names:     net.DefaultResolver,
		services:  map[Server]Service{},
		closed:    make(chan struct{}),
	}
	_, l.hdfsRealm, _ = strings.Cut(site["dfs.namenode.kerberos.principal"], "@")
	if err := l.configure(getenv); err != nil {
		return nil, fault.Denied.Errorf("the cluster needs Kerberos, whose settings cannot be read (see KRB5_CONFIG): %s", err.Error())
	}
	if err := l.refresh(); err != nil {
		return nil, err
	}
	l.Principal = l.ticket.principal()
	go l.keepFresh()
	return l, nil
}

func (l *Login) configure(getenv func(string) string) error {
	settings, err := readProfile(ConfigFiles(getenv))
	if err != nil {
		return err
	}
	// Hadoop looks in the usual file whatever krb5.conf says, so its users have kinit write there.
	usual := fmt.Sprintf("/tmp/krb5cc_%d", os.Getuid())
	if l.caches = []string{cmp.Or(settings.defaultCache(getenv), usual), usual}; getenv("KRB5CCNAME") != "" {
		l.caches = []string{getenv("KRB5CCNAME")}
	}
	l.Config = settings.reduced()
	l.config, err = config.NewFromString(l.Config)
	return err
}

func (l *Login) refresh() (err error) {
	var fresh *grant
	if l.Keytab != "" {
		fresh, err = l.fromKeytab()
	} else {
		fresh, err = l.fromCache()
	}
	var using *client.Client
	if err == nil {
		using, err = fresh.client(l.config)
	}
	l.lock.Lock()
	defer l.lock.Unlock()
	if l.trouble = err; err == nil {
		l.ticket, l.client = fresh, using
	}
	return err
}

func (l *Login) keepFresh() {
	const shortest, afterExpiry = time.Second, 10 * time.Second
	for {
		left := time.Until(l.ticket.EndTime) // no other goroutine changes the ticket
		pause := max(left/2, shortest)
		if left < 0 {
			pause += afterExpiry
		}
		select {
		case <-l.closed:
			return
		case <-time.After(pause):
		}
		_ = l.refresh() // Client tells of it, if it comes to matter
	}
}

// Close stops replacing the ticket.
func (l *Login) Close() { close(l.closed) }

// Client returns a client with the current ticket. Ask again for each connection.
func (l *Login) Client() (*client.Client, error) {
	l.lock.Lock()
	defer l.lock.Unlock()
	if end := l.ticket.EndTime; time.Now().After(end) {
		return nil, errors.Join(fault.Denied.Errorf("the Kerberos ticket of %s expired at %s; a long job needs --keytab, or a kinit from time to time",
			l.Principal, end.Format(time.RFC3339)), l.trouble)
	}
	return l.client, nil
}

// ShortName returns the user that the site's rules make of the principal.
func (l *Login) ShortName() string {
	return shortName(l.Principal, l.rules, l.config.LibDefaults.DefaultRealm)
}
