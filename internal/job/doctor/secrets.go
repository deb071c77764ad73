package doctor

import (
	"regexp"
	"slices"
	"strings"

	"github.com/hbulk/hbulk/internal/hadoop"
	"github.com/hbulk/hbulk/internal/job/message"
)

var (
	secretSetting = regexp.MustCompile(`(?i)(password|secret|secret\.key|access\.?key|session\.token|encryption\.key|account\.key\..*)$`)
	// userInURL goes to the last @, since a key in an S3 URL may hold a slash.
	userInURL = regexp.MustCompile(`://[^\s:/]*:\S*@`)
	// stagingToken is a folder that anyone who knows its name can write to, if it has been left behind.
	stagingToken = regexp.MustCompile(`(/staging/\S*__)[a-z0-9]{20,}`)
)

// secrets are values that must not be shown. No check shows a setting on purpose, but a server's or a library's message may quote one.
type secrets []string

func secretsOf(account *hadoop.Account) (all secrets) {
	const shortest = 4 // a shorter one would be found in every line
	site, _ := account.Site()
	for key, value := range site {
		if secretSetting.MatchString(key) {
			all = append(all, value, message.Printable(value))
		}
	}
	for _, name := range []string{"AWS_ACCESS_KEY_ID", "AWS_ACCESS_KEY", "AWS_SECRET_ACCESS_KEY", "AWS_SECRET_KEY", "AWS_SESSION_TOKEN"} {
		all = append(all, account.Getenv(name))
	}
	slices.SortFunc(all, func(a, b string) int { return len(b) - len(a) }) // one may hold another
	return slices.DeleteFunc(all, func(value string) bool { return len(value) < shortest })
}

func (s secrets) hide(text string) string {
	text = stagingToken.ReplaceAllString(userInURL.ReplaceAllString(text, "://***@"), "$1***")
	for _, secret := range s {
		text = strings.ReplaceAll(text, secret, "***")
	}
	return text
}
