package kerberos

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/jcmturner/gokrb5/v8/client"
	"github.com/jcmturner/gokrb5/v8/config"
	"github.com/jcmturner/gokrb5/v8/credentials"
	"github.com/jcmturner/gokrb5/v8/iana/nametype"
	"github.com/jcmturner/gokrb5/v8/keytab"
	"github.com/jcmturner/gokrb5/v8/krberror"
	"github.com/jcmturner/gokrb5/v8/messages"
	"github.com/jcmturner/gokrb5/v8/types"

	"github.com/hbulk/hbulk/internal/fault"
)

// grant is a ticket-granting ticket with its key.
type grant credentials.Credential

// Active Directory and Hadoop's own KDC do not take part in FAST.
var withoutFAST = client.DisablePAFXFAST(true)

func granter(realm string) types.PrincipalName {
	return types.PrincipalName{NameType: nametype.KRB_NT_SRV_INST, NameString: []string{"krbtgt", realm}}
}

func (g *grant) principal() string {
	return g.Client.PrincipalName.PrincipalNameString() + "@" + g.Client.Realm
}

func (g *grant) client(settings *config.Config) (*client.Client, error) {
	ticket := credentials.Credential(*g)
	ticket.AuthTime = time.Now() // or the client would take an old login for one that it has to renew itself
	return client.NewFromCCache(&credentials.CCache{DefaultPrincipal: g.Client, Credentials: []*credentials.Credential{&ticket}}, settings, withoutFAST)
}

func grantOf(reply messages.KDCRepFields) (_ *grant, err error) {
	part := reply.DecryptedEncPart
	g := &grant{Key: part.Key, AuthTime: part.AuthTime, StartTime: part.StartTime, EndTime: part.EndTime, RenewTill: part.RenewTill}
	g.Client.Realm, g.Client.PrincipalName = reply.CRealm, reply.CName
	g.Server.Realm, g.Server.PrincipalName = reply.CRealm, granter(reply.CRealm)
	g.Ticket, err = reply.Ticket.Marshal()
	return g, err
}

func (l *Login) fromKeytab() (*grant, error) {
	data, err := os.ReadFile(l.Keytab)
	if err != nil {
		return nil, fault.Denied.Errorf("reading the keytab: %s", err.Error())
	}
	keys := keytab.New()
	if keys.Unmarshal(data) != nil || len(keys.Entries) == 0 { // that error would show the keys
		return nil, fault.Denied.Errorf("%s is not a keytab, or is damaged", l.Keytab)
	}
	host, _ := os.Hostname()
	first := keys.Entries[0].Principal.String()
	name, realm, _ := strings.Cut(strings.Replace(cmp.Or(l.Principal, first), "/_HOST", "/"+strings.ToLower(host), 1), "@")
	realm = cmp.Or(realm, l.config.LibDefaults.DefaultRealm)
	settings := *l.config
	settings.LibDefaults.Canonicalize = false       // the library takes no other name in the answer
	settings.LibDefaults.DefaultTktEnctypeIDs = nil // the KDC must answer with a key that we have
	for _, entry := range keys.Entries {
		if entry.Principal.String() == name+"@"+realm && isAES(entry.Key.KeyType) {
			settings.LibDefaults.DefaultTktEnctypeIDs = append(settings.LibDefaults.DefaultTktEnctypeIDs, entry.Key.KeyType)
		}
	}
	if settings.LibDefaults.DefaultTktEnctypeIDs == nil {
		return nil, fault.Denied.Errorf("keytab %s has no AES key for %s@%s; its first entry is for %s", l.Keytab, name, realm, first)
	}
	reply, err := askWithKeytab(name, realm, keys, &settings)
	if missed := missedVersion.FindStringSubmatch(fmt.Sprint(err)); missed != nil {
		// A keytab that ktutil made from a password has any version number, and other clients ignore it.
		version, _ := strconv.ParseUint(missed[1], 10, 32)
		for i := range keys.Entries {
			keys.Entries[i].KVNO = uint32(version)
		}
		reply, err = askWithKeytab(name, realm, keys, &settings)
	}
	if err != nil {
		return nil, codeOf(err).Errorf("logging in to Kerberos as %s@%s with keytab %s: %s", name, realm, l.Keytab, explain(err))
	}
	return grantOf(reply.KDCRepFields)
}

// missedVersion is how the library says that the KDC has answered with a version of the key that the keytab lacks.
var missedVersion = regexp.MustCompile(`matching key not found in keytab.* kvno: ([1-9]\d*)`)

func askWithKeytab(name, realm string, keys *keytab.Keytab, settings *config.Config) (messages.ASRep, error) {
	asker := client.NewWithKeytab(name, realm, keys, settings, withoutFAST)
	request, err := messages.NewASReqForTGT(realm, settings, asker.Credentials.CName())
	if err != nil {
		return messages.ASRep{}, err
	}
	return asker.ASExchange(realm, request, 0)
}

// fromCache returns the cache's ticket, or a renewal of ours if that lasts longer. It leaves the file alone.
func (l *Login) fromCache() (*grant, error) {
	cached, err := readFirstCache(l.caches)
	if l.ticket == nil {
		return cached, err
	}
	if err == nil && cached.principal() == l.Principal && cached.EndTime.After(l.ticket.EndTime) {
		return cached, nil
	}
	if !l.ticket.RenewTill.After(l.ticket.EndTime) {
		return nil, errors.New("it cannot be renewed any further")
	}
	var ticket messages.Ticket
	if err := ticket.Unmarshal(l.ticket.Ticket); err != nil {
		return nil, err
	}
	realm := l.ticket.Client.Realm
	_, reply, err := l.client.TGSREQGenerateAndExchange(granter(realm), realm, ticket, l.ticket.Key, true)
	if err != nil {
		return nil, fmt.Errorf("renewing it: %s", explain(err))
	}
	return grantOf(reply.KDCRepFields)
}

// readFirstCache returns the first ticket that is good, or else what is wrong with the first cache.
func readFirstCache(names []string) (_ *grant, first error) {
	for _, name := range names {
		ticket, err := readCache(name)
		if err == nil {
			return ticket, nil
		}
		first = cmp.Or(first, err)
	}
	return nil, first
}

// cacheFile returns the file of a ticket cache, which may be the chosen one of a folder.
func cacheFile(name string) (string, error) {
	switch kind, rest, found := strings.Cut(name, ":"); {
	case !found || strings.Contains(kind, "/"):
		return name, nil
	case kind == "FILE":
		return rest, nil
	case kind == "DIR" && strings.HasPrefix(rest, ":"):
		return rest[1:], nil
	case kind == "DIR":
		primary, _ := os.ReadFile(filepath.Join(rest, "primary")) // without it, the cache has its default name
		return filepath.Join(rest, cmp.Or(strings.TrimSpace(string(primary)), "tkt")), nil
	default:
		return "", fault.Denied.Errorf("kinit keeps its ticket in a cache of type %s, which cannot be read: export KRB5CCNAME=FILE:/tmp/krb5cc_%d and run kinit again, or give --keytab",
			kind, os.Getuid())
	}
}

func readCache(name string) (_ *grant, err error) {
	const advice = "run kinit, or give --keytab"
	path, err := cacheFile(name)
	if err != nil {
		return nil, err
	}
	defer func() {
		if recover() != nil { // the parser does not check lengths
			err = fault.Denied.Errorf("the Kerberos ticket cache %s is damaged: %s", path, advice)
		}
	}()
	cache, err := credentials.LoadCCache(path)
	if err != nil {
		return nil, fault.Denied.Errorf("the cluster needs Kerberos, and there is no ticket (%s): %s", err.Error(), advice)
	}
	ticket, found := cache.GetEntry(granter(cache.DefaultPrincipal.Realm))
	if !found {
		return nil, fault.Denied.Errorf("the Kerberos ticket cache %s has no ticket-granting ticket: %s", path, advice)
	}
	g := (*grant)(ticket)
	if time.Now().After(g.EndTime) {
		return nil, fault.Denied.Errorf("the Kerberos ticket of %s in %s expired at %s: %s", g.principal(), path, g.EndTime.Format(time.RFC3339), advice)
	}
	return g, nil
}

// explain puts the usual refusals in plain words. The library gives them only as text.
func explain(err error) string {
	for _, known := range [][2]string{
		{"PREAUTH_FAILED", "the key is wrong or out of date"},
		{"keytab incorrect", "the key is wrong or out of date"},
		{"PRINCIPAL_UNKNOWN", "the KDC does not know that principal"},
		{"CLIENT_REVOKED", "the account is locked or disabled"},
		{"ETYPE_NOSUPP", "the KDC has no AES key for it that krb5.conf allows, and only AES is supported"},
		{"ERR_SKEW", "this machine's clock is too far from the KDC's"},
	} {
		if strings.Contains(err.Error(), known[0]) {
			return known[1]
		}
	}
	return err.Error()
}

// codeOf tells a KDC that does not answer from one that says no.
func codeOf(err error) fault.Code {
	if failure, ok := errors.AsType[krberror.Krberror](err); ok && failure.RootCause == krberror.NetworkingError {
		return fault.Unreachable
	}
	return fault.Denied
}
