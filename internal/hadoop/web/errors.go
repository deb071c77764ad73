package web

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"slices"
	"strings"

	"github.com/hbulk/hbulk/internal/fault"
)

// ErrNoAnswer is for a connection that failed, broke or stayed silent.
var ErrNoAnswer = fault.Unreachable.Errorf("no answer")

// NoAnswer keeps only the text of its cause, which might pass for the end of a file.
func NoAnswer(ctx context.Context, server string, cause error) error {
	if ctx.Err() != nil {
		return fmt.Errorf("%w from %s in time", ErrNoAnswer, server)
	}
	return fmt.Errorf("%w from %s: %s", ErrNoAnswer, server, cause.Error())
}

// Refusal is an answer that tells of a failure.
type Refusal struct {
	Server    string
	Status    int
	Exception string // the short name of a Java class, or empty if the answer is not Hadoop's
	Message   string

	wantsKerberos bool
}

func refusalOf(server string, response *http.Response) *Refusal {
	const longestAnswer = 64 << 10
	var answer struct {
		RemoteException struct{ Exception, Message string }
	}
	_ = json.NewDecoder(io.LimitReader(response.Body, longestAnswer)).Decode(&answer) // other pages may repeat the URL
	message, _, _ := strings.Cut(answer.RemoteException.Message, "\n")                // a stack trace may follow
	return &Refusal{
		Server: server, Status: response.StatusCode, Exception: answer.RemoteException.Exception,
		Message: cmp.Or(withoutToken(message, response.Request), response.Status),
		wantsKerberos: response.StatusCode == http.StatusUnauthorized &&
			slices.ContainsFunc(response.Header.Values("WWW-Authenticate"), func(way string) bool { return strings.HasPrefix(way, "Negotiate") }),
	}
}

func withoutToken(message string, request *http.Request) string {
	for _, token := range []string{request.URL.Query().Get("delegation"), request.Header.Get(TokenHeader)} {
		if token != "" {
			message = strings.ReplaceAll(message, token, "(the token)")
		}
	}
	return message
}

func (r *Refusal) Error() string {
	if r.Exception == "" {
		return fmt.Sprintf("%s answered %s", r.Server, r.Message)
	}
	return fmt.Sprintf("%s answered %s: %s", r.Server, r.Exception, r.Message)
}

// Is lets a missing file and a missing right be known. A bare 404 is neither: it may come from any server.
func (r *Refusal) Is(target error) bool {
	return (target == fs.ErrNotExist && r.Exception == "FileNotFoundException") ||
		(target == fs.ErrPermission && r.Exception == "AccessControlException") ||
		(target == fault.Denied && (r.Status == http.StatusUnauthorized || r.Names("AuthorizationException", "InvalidToken"))) ||
		(target == fault.DiskFull && strings.HasSuffix(r.Exception, "QuotaExceededException")) ||
		(target == fault.Unreachable && MayPass(r))
}

// Names reports whether the exception is one of these. A server that fails while it identifies the
// user has the true one only in its message.
func (r *Refusal) Names(exceptions ...string) bool {
	return slices.ContainsFunc(exceptions, func(name string) bool {
		return r.Exception == name || (r.Exception == "SecurityException" && strings.Contains(r.Message, name))
	})
}

// MayPass reports whether a call failed in a way that another server, or a later call, may not.
func MayPass(err error) bool {
	if refusal, ok := errors.AsType[*Refusal](err); ok {
		return refusal.Status > http.StatusNotImplemented || refusal.Status == http.StatusTooManyRequests ||
			refusal.Names("StandbyException", "ObserverRetryOnActiveException", "RetriableException", "SafeModeException")
	}
	return errors.Is(err, ErrNoAnswer)
}
