// Package siteconf reads a cluster's own XML configuration files.
package siteconf

import (
	"cmp"
	"encoding/xml"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// Settings are configuration values by key.
type Settings map[string]string

type configuration struct {
	Properties []property `xml:"property"`
}

type property struct {
	Name  string `xml:"name"`
	Value string `xml:"value"`
}

// XML returns the settings as a site file.
func (s Settings) XML() ([]byte, error) {
	var file configuration
	for _, name := range slices.Sorted(maps.Keys(s)) {
		file.Properties = append(file.Properties, property{name, cmp.Or(s[name], " ")}) // an empty one would count as left out
	}
	return xml.Marshal(file)
}

var fileSystemSetting = regexp.MustCompile(`^(fs\.defaultFS|hadoop\.ssl\..*|hadoop\.security\.kms\.client\.timeout|fs\.s3a\.endpoint.*|dfs\..*|hadoop\.rpc\.protection|hadoop\.security\.(authentication|token\..*|key\.provider\.path))$`)

// ForFileSystems returns the settings that it takes to reach HDFS and S3, without any secret.
func (s Settings) ForFileSystems() Settings {
	some := maps.Clone(s)
	maps.DeleteFunc(some, func(name, value string) bool {
		if strings.HasPrefix(name, "fs.viewfs.") { // the name holds a path, and without its link that would lead elsewhere
			return strings.Contains(value, "@")
		}
		return !fileSystemSetting.MatchString(name) || strings.Contains(name, "password") || strings.Contains(name, "secret")
	})
	return some
}

var hbaseSetting = regexp.MustCompile(`^(hbase\.(client|security|rpc|unsafe\.client|zookeeper)\..*|hbase\.(master|regionserver)\.kerberos\.principal|zookeeper\..*)$`)

// ForHBase returns the settings that it takes to reach a cluster whose address is known, without any secret.
func (s Settings) ForHBase() Settings {
	some := maps.Clone(s)
	maps.DeleteFunc(some, func(name, _ string) bool {
		lower := strings.ToLower(name)
		return !hbaseSetting.MatchString(name) || strings.Contains(lower, "password") || strings.Contains(lower, "secret") || strings.Contains(lower, "keytab")
	})
	return some
}

// Int returns a number, or fallback when the key is absent or is no number.
func (s Settings) Int(key string, fallback int) int {
	if value, err := strconv.Atoi(s[key]); err == nil {
		return value
	}
	return fallback
}

// HadoopUsesKerberos reports whether HDFS and YARN need a login.
func (s Settings) HadoopUsesKerberos() bool {
	return strings.EqualFold(s["hadoop.security.authentication"], "kerberos")
}

// HBaseUsesKerberos reports whether HBase's servers need a login.
func (s Settings) HBaseUsesKerberos() bool {
	return strings.EqualFold(s["hbase.security.authentication"], "kerberos")
}

// RootDir returns the URL of HBase's root directory, or "" if it is not set.
func (s Settings) RootDir() string {
	root := s["hbase.rootdir"]
	if strings.HasPrefix(root, "/") && strings.Contains(s["fs.defaultFS"], "://") {
		return strings.TrimSuffix(s["fs.defaultFS"], "/") + root
	}
	return root
}
