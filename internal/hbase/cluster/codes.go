package cluster

import "github.com/hbulk/hbulk/internal/fault"

// Is gives an exception its fault.Code.
func (e *RemoteError) Is(code error) bool {
	switch e.Class {
	case "AccessDeniedException", "AccessControlException", "SaslException":
		return code == fault.Denied
	case "SpaceLimitingException":
		return code == fault.DiskFull
	case "TableNotFoundException", "NamespaceNotFoundException":
		return code == fault.MissingTable
	case "TableNotEnabledException":
		return code == fault.Unreachable
	}
	if e.DoNotRetry {
		return code == fault.Refused
	}
	return code == fault.Unreachable
}

func (transientError) Is(code error) bool { return code == fault.Unreachable }
