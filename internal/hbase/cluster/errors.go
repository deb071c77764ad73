package cluster

import (
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/hbulk/hbulk/internal/fault"
)

// Errors that no retry can heal.
var (
	ErrNoTable       = fault.MissingTable.Errorf("does not exist")
	ErrTableDisabled = fault.Unreachable.Errorf("is disabled")
)

// The classes of exceptions whose meaning is known.
var (
	refusedCall = []string{
		"AccessDeniedException", "AccessControlException", "SpaceLimitingException", "NoSuchColumnFamilyException",
		"TableNotFoundException", "TableNotEnabledException",
	}
	refusedRow  = []string{"DoNotRetryIOException", "FailedSanityCheckException", "ConstraintException", "InvalidLabelException"}
	lostScanner = []string{"UnknownScannerException", "ScannerResetException", "OutOfOrderScannerNextException", "LeaseException"}
	passing     = []string{"IOException", "NotServingRegionException", "RegionMovedException", "RegionOpeningException", "WrongRegionException"}
)

// RemoteError is an exception that a server answered with.
type RemoteError struct {
	Class      string // without its package
	Message    string
	DoNotRetry bool

	wait time.Duration // that a quota asks for
}

func (e *RemoteError) Error() string { return e.Class + ": " + e.Message }

// NewRemoteError makes the error for a Java class, with or without its package, and its message or
// stack trace. doNotRetry is the server's advice, which is overruled for the classes that we know.
func NewRemoteError(class, stackTrace string, doNotRetry bool) *RemoteError {
	message, _, _ := strings.Cut(stackTrace, "\n")
	e := &RemoteError{
		Class:   class[strings.LastIndexAny(class, ".$")+1:],
		Message: strings.TrimPrefix(message, class+": "),
		wait:    parseWait(message),
	}
	switch {
	case slices.Contains(refusedCall, e.Class), slices.Contains(refusedRow, e.Class):
		e.DoNotRetry = true // inside a batch the flag is not sent
	case slices.Contains(lostScanner, e.Class):
		e.DoNotRetry = false // the same call would fail again, but a new scanner will do
	case e.Class == "MasterStoppedException":
		e.DoNotRetry = false // the next master will answer
	default:
		e.DoNotRetry = doNotRetry
	}
	return e
}

func isRemote(err error, classes ...string) bool {
	remote, ok := errors.AsType[*RemoteError](err)
	return ok && slices.Contains(classes, remote.Class)
}

// isOverload reports whether a server is the right one for a call, and only has too much to do.
func isOverload(err error) bool {
	return isRemote(err, "RpcThrottlingException", "RegionTooBusyException", "CallQueueTooBigException", "CallDroppedException", "MultiActionResultTooLarge")
}

// mayHaveMoved reports whether an error casts doubt on where a region or a role is.
func mayHaveMoved(err error) bool {
	return err != nil && !isOverload(err) && !IsDenied(err) && !isRemote(err, lostScanner...)
}

// transientError marks trouble that may pass, such as a broken connection.
type transientError struct{ error }

func (e transientError) Unwrap() error { return e.error }

// Transient marks an error as one that a later attempt may not meet. Nil stays nil.
func Transient(err error) error {
	if err == nil {
		return nil
	}
	return transientError{err}
}

// MayHeal reports whether trying again later could succeed.
func MayHeal(err error) bool {
	if _, ok := errors.AsType[*exhaustedError](err); ok {
		return false // or retries within retries would multiply
	}
	if remote, ok := errors.AsType[*RemoteError](err); ok {
		return !remote.DoNotRetry
	}
	_, ok := errors.AsType[transientError](err)
	return ok
}
