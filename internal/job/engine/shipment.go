package engine

import (
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"os"
	"path/filepath"
	"strings"

	"github.com/hbulk/hbulk/internal/hadoop"
	"github.com/hbulk/hbulk/internal/hadoop/kerberos"
	"github.com/hbulk/hbulk/internal/hadoop/siteconf"
	"github.com/hbulk/hbulk/internal/storage/hdfs"
	"github.com/hbulk/hbulk/internal/storage/s3"
)

// The names of what a container gets are fixed, and the user's text travels inside those files,
// because Hadoop splits and expands its arguments.
const (
	shippedProgram  = "hbulk"
	shippedFlags    = "hbulk-task.json"
	shippedSettings = "hbulk-conf"
	shippedKeytab   = "hbulk.keytab"
	shippedRealms   = "hbulk-krb5.conf"

	mapper = "./" + shippedProgram + " task --job " + shippedFlags
)

// shipment is what each container gets.
type shipment struct {
	folder             string
	files, environment []string
	leftOut            []string // variables whose values Hadoop would split or expand
}

// pack ships the keytab where tokens do not work. With anyKeytab, it does whenever the login has one.
func pack(folder string, stage Stage, account *hadoop.Account, site siteconf.Settings, anyKeytab bool) (*shipment, error) {
	s := &shipment{folder: folder, files: []string{shippedFlags, shippedSettings}, environment: []string{"HBASE_CONF_DIR=" + shippedSettings}}
	// S3's keys stay here: containers bring their own.
	for _, name := range []string{"AWS_ENDPOINT_URL", "AWS_ENDPOINT_URL_S3", "AWS_REGION", "AWS_DEFAULT_REGION", "AWS_EC2_METADATA_DISABLED", "HADOOP_USER_NAME"} {
		s.pass(name, account.Getenv(name))
	}
	if err := s.addSource(account); err != nil {
		return nil, err
	}
	settings := site.ForFileSystems()
	maps.Copy(settings, s3.ForOtherMachines(site))
	var needsKeytab string
	if site.HadoopUsesKerberos() && !hdfs.TokensWork(site) {
		needsKeytab = "with hadoop.rpc.protection=" + site["hadoop.rpc.protection"] + " they cannot use their tokens"
	}
	if stage.ReachesTable {
		if maps.Copy(settings, site.ForHBase()); site.HBaseUsesKerberos() {
			needsKeytab = "they read the table, for which they have no token"
		}
	}
	if needsKeytab != "" || (anyKeytab && site.HadoopUsesKerberos()) {
		if err := s.addKeytab(account, settings, needsKeytab); err != nil {
			return nil, err
		}
	}
	program, programErr := os.Executable()
	flags, flagsErr := json.Marshal(map[string]string{"dir": stage.Dir, "stage": stage.Name, "memory": fmt.Sprint(stage.Memory), "workers": "1"})
	return s, errors.Join(programErr, flagsErr, s.link(program, shippedProgram), os.WriteFile(filepath.Join(folder, shippedFlags), flags, 0o600),
		writeSite(filepath.Join(folder, shippedSettings), settings))
}

// addKeytab takes why there has to be one, if so.
func (s *shipment) addKeytab(account *hadoop.Account, settings siteconf.Settings, needed string) error {
	login, err := account.Login()
	switch {
	case err != nil || (login.Keytab == "" && needed == ""):
		return err
	case login.Keytab == "":
		return errors.New(needed + ", so give --keytab")
	}
	s.environment = append(s.environment, kerberos.KeytabVariable+"="+shippedKeytab, "KRB5_CONFIG="+shippedRealms)
	settings["hbase.client.keytab.principal"] = login.Principal
	return errors.Join(s.link(login.Keytab, shippedKeytab), s.write(shippedRealms, login.Config))
}

func (s *shipment) warn(log *slog.Logger) {
	for _, name := range s.leftOut {
		log.Warn(name + " is not passed to the containers, because its value holds an @ or a space")
	}
}

// writeSite puts the settings in the first site file. The others are there so that nothing in a
// node's own files of those names is final.
func writeSite(folder string, settings siteconf.Settings) error {
	err := os.Mkdir(folder, 0o700)
	for _, name := range siteconf.FileNames() {
		text, textErr := settings.XML()
		err = errors.Join(err, textErr, os.WriteFile(filepath.Join(folder, name), text, 0o600))
		settings = nil
	}
	return err
}

// pass gives containers an environment variable.
func (s *shipment) pass(name, value string) {
	if strings.ContainsAny(value, "@ ") {
		s.leftOut = append(s.leftOut, name)
	} else if value != "" {
		s.environment = append(s.environment, name+"="+value)
	}
}

func (s *shipment) link(path, name string) error {
	absolute, err := filepath.Abs(path)
	s.files = append(s.files, name)
	return errors.Join(err, os.Symlink(absolute, filepath.Join(s.folder, name)))
}

func (s *shipment) write(name, text string) error {
	s.files = append(s.files, name)
	return os.WriteFile(filepath.Join(s.folder, name), []byte(text), 0o600)
}
