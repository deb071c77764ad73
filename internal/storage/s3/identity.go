package s3

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/minio/minio-go/v7/pkg/credentials"
	"gopkg.in/ini.v1"

	"github.com/hbulk/hbulk/internal/fault"
)

const (
	providersKey = "aws.credentials.provider"
	keyStoreKey  = "security.credential.provider.path"
	bindingKey   = "delegation.token.binding"

	bringYourOwn = "set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or AWS_PROFILE"
)

// source is a place where credentials may be. It returns nil if there are none, and an error if they are
// there or asked for and cannot be had: to go on to the next source would be to act as someone else.
type source func() (*credentials.Credentials, error)

// identity chooses the credentials, once. It returns nil if there are none anywhere, so that requests are anonymous.
func (s settings) identity() (*credentials.Credentials, error) {
	usual := []source{s.siteKeys, s.keyStore, s.environmentKeys, s.profile, s.namedRole, s.instanceRole}
	// What the user's environment asks for comes before what the site has for all buckets.
	if s.own("access.key", "secret.key", providersKey, keyStoreKey, bindingKey) == "" {
		if found, err := s.environmentKeys(); found != nil || err != nil {
			return found, err
		}
		if s.getenv("AWS_PROFILE") != "" {
			return firstOf(s.siteKeys, s.profile, s.namedRole, s.instanceRole)
		}
	}
	if s.get(bindingKey) != "" {
		return nil, s.unsupported(bindingKey, sitePrefix+bindingKey)
	}
	if s.get(providersKey) == "" {
		return firstOf(usual...)
	}
	return s.fromProviders()
}

func firstOf(sources ...source) (*credentials.Credentials, error) {
	for _, look := range sources {
		if found, err := look(); found != nil || err != nil {
			return found, err
		}
	}
	return nil, nil
}

func (s settings) unsupported(key, what string) error {
	if s.own(key) != "" {
		return fmt.Errorf("%s is not supported: use site files without %sbucket.%s.%s, and %s", what, sitePrefix, s.bucket, key, bringYourOwn)
	}
	return fmt.Errorf("%s is not supported: %s", what, bringYourOwn)
}

// fromProviders goes through the Java classes that the site lists.
func (s settings) fromProviders() (*credentials.Credentials, error) {
	for _, class := range strings.Fields(strings.ReplaceAll(s.get(providersKey), ",", " ")) {
		var sources []source
		switch class[strings.LastIndex(class, ".")+1:] {
		case "SimpleAWSCredentialsProvider", "TemporaryAWSCredentialsProvider":
			sources = []source{s.siteKeys, s.keyStore}
		case "EnvironmentVariableCredentialsProvider":
			sources = []source{s.environmentKeys}
		case "ProfileCredentialsProvider", "ProfileAWSCredentialsProvider":
			sources = []source{s.profile}
		case "WebIdentityTokenCredentialsProvider", "WebIdentityTokenFileCredentialsProvider", "ContainerCredentialsProvider":
			sources = []source{s.namedRole}
		case "IAMInstanceCredentialsProvider", "InstanceProfileCredentialsProvider", "EC2ContainerCredentialsProviderWrapper":
			sources = []source{s.namedRole, s.instanceRole}
		case "DefaultAWSCredentialsProviderChain", "DefaultCredentialsProvider":
			sources = []source{s.environmentKeys, s.profile, s.namedRole, s.instanceRole}
		case "AnonymousAWSCredentialsProvider":
			return nil, nil
		default:
			return nil, s.unsupported(providersKey, class+" in "+sitePrefix+providersKey)
		}
		if found, err := firstOf(sources...); found != nil || err != nil {
			return found, err
		}
	}
	return nil, fault.Denied.Errorf("no credentials were found where %s%s says to look: %s", sitePrefix, providersKey, bringYourOwn)
}

func fixedKeys(id, secret, token, names string) (*credentials.Credentials, error) {
	switch {
	case id == "" && secret == "":
		return nil, nil
	case id == "" || secret == "":
		return nil, fmt.Errorf("only one of %s is set", names)
	}
	return credentials.NewStaticV4(id, secret, token), nil
}

func (s settings) environmentKeys() (*credentials.Credentials, error) {
	return fixedKeys(cmp.Or(s.getenv("AWS_ACCESS_KEY_ID"), s.getenv("AWS_ACCESS_KEY")), cmp.Or(s.getenv("AWS_SECRET_ACCESS_KEY"), s.getenv("AWS_SECRET_KEY")),
		s.getenv("AWS_SESSION_TOKEN"), "AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY")
}

func (s settings) siteKeys() (*credentials.Credentials, error) {
	get := s.get
	if s.own("access.key", "secret.key", keyStoreKey) != "" { // another key's secret or token would be of no use
		get = s.own
	}
	return fixedKeys(get("access.key"), get("secret.key"), get("session.token"), "fs.s3a.access.key and fs.s3a.secret.key")
}

// keyStore fails if the site's keys may be in a credential store, which is not read.
func (s settings) keyStore() (*credentials.Credentials, error) {
	name := sitePrefix + keyStoreKey
	if s.get(keyStoreKey) == "" {
		if name = "hadoop." + keyStoreKey; s.site[name] == "" {
			return nil, nil
		}
	}
	return nil, fmt.Errorf("%w; or, if the store has no keys for S3 and the machine has a role, set %s%s to %s",
		s.unsupported(keyStoreKey, "reading S3's keys from "+name), sitePrefix, providersKey, "org.apache.hadoop.fs.s3a.auth.IAMInstanceCredentialsProvider")
}

func (s settings) profile() (*credentials.Credentials, error) {
	name := cmp.Or(s.getenv("AWS_PROFILE"), "default")
	keys, exists, err := profileKeys(name)
	switch {
	case err != nil:
		return nil, err
	case !exists && name != "default":
		return nil, fmt.Errorf("AWS_PROFILE names %q, and there is no such profile", name)
	case slices.Contains(keys, "role_arn"): // the client would pass over it
		return nil, fmt.Errorf("role_arn in AWS profile %q is not supported: use a profile whose credential_process is "+
			"\"aws configure export-credentials --profile %s\"", name, name)
	case !slices.ContainsFunc(keys, func(key string) bool {
		return strings.HasPrefix(key, "aws_") || strings.HasPrefix(key, "sso_") || key == "credential_process"
	}):
		return nil, nil
	}
	return fetched(&renewed{Provider: &credentials.FileAWSCredentials{Profile: name}, name: fmt.Sprintf("AWS profile %q", name)})
}

// profileKeys returns the names of a profile's settings, from the two files that the client reads.
func profileKeys(profile string) (keys []string, exists bool, err error) {
	home, _ := os.UserHomeDir()
	for variable, name := range map[string]string{"AWS_CONFIG_FILE": "config", "AWS_SHARED_CREDENTIALS_FILE": "credentials"} {
		if os.Getenv(variable) == "" && home == "" {
			continue
		}
		path := cmp.Or(os.Getenv(variable), filepath.Join(home, ".aws", name))
		text, err := os.ReadFile(path)
		if errors.Is(err, fs.ErrNotExist) || (errors.Is(err, fs.ErrPermission) && os.Getenv(variable) == "") { // $HOME may be another user's
			continue
		} else if err != nil {
			return nil, false, fmt.Errorf("reading AWS profiles: %w", err)
		}
		file, err := ini.Load(text)
		if err != nil { // the error quotes a line, which may hold a secret
			return nil, false, fmt.Errorf("%s does not have the form of a file of AWS profiles", path)
		}
		for _, section := range file.Sections() {
			if strings.TrimPrefix(section.Name(), "profile ") == profile {
				keys, exists = append(keys, section.KeyStrings()...), true
			}
		}
	}
	return keys, exists, nil
}
