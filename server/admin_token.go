package server

import (
	"bytes"
	"crypto/rand"
	"encoding/json/v2"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/google/renameio/v2"

	"github.com/actord/actord/internal/engine/node"
	"github.com/actord/actord/internal/storage/files"
)

const (
	// AdminTokenFile is the file in the data folder that keeps a generated admin token.
	AdminTokenFile = "admin-token"
	// adminKeysFile holds a node.Admin.
	adminKeysFile = "admin-keys"
)

func (s *Server) path(file string) string { return filepath.Join(s.config.DataDir, file) }

// chooseAdmin settles which token is the admin's: the one that was given, else
// the one in the file, else the one that was given last, else a new one.
func (s *Server) chooseAdmin() (node.Admin, error) {
	given := s.config.AdminToken
	if s.config.Dev {
		return node.NewAdmin(s.node.Secret, given), nil
	}
	admin, filed, err := s.readAdmin()
	if err != nil {
		return admin, err
	}
	// A token that the folder has no record of may have been in use, so it must count as replaced.
	if filed != "" && (len(admin.Key) == 0 || given == "" && !admin.WasReplaced(filed)) {
		admin, err = admin.WithStored(filed)
	} else if filed == "" && given == "" && (len(admin.Key) == 0 || admin.Token != "") {
		admin, err = admin.WithStored(rand.Text())
	}
	if err == nil && given != "" {
		admin, err = admin.With(given)
	}
	if err != nil {
		return admin, err
	}
	return admin, s.saveAdmin(admin)
}

// readAdmin also returns the token in AdminTokenFile, if there is that file.
func (s *Server) readAdmin() (admin node.Admin, filed string, err error) {
	text, err := os.ReadFile(s.path(adminKeysFile))
	if errors.Is(err, fs.ErrNotExist) {
		admin.Secret, err = s.node.Secret, nil
	} else if err == nil {
		err = json.Unmarshal(text, &admin)
	}
	if err != nil {
		return admin, "", fmt.Errorf("read %s: %w", s.path(adminKeysFile), err)
	}
	text, err = os.ReadFile(s.path(AdminTokenFile))
	if filed = strings.TrimSpace(string(text)); errors.Is(err, fs.ErrNotExist) {
		err = nil
	} else if err == nil && filed == "" && s.config.AdminToken == "" {
		err = fmt.Errorf("%s is empty; remove it to have a new token made", s.path(AdminTokenFile))
	}
	return admin, filed, err
}

// saveAdmin writes the record first, so that after a crash the token in the file is known to be stale.
func (s *Server) saveAdmin(admin node.Admin) error {
	record, err := json.Marshal(admin)
	if err != nil {
		return err
	}
	if err := s.writeSecret(adminKeysFile, record); err != nil {
		return err
	}
	if admin.Token != "" {
		return s.writeSecret(AdminTokenFile, []byte(admin.Token))
	}
	if err := os.Remove(s.path(AdminTokenFile)); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

// writeSecret leaves a file alone that has the line already, so that a server starts on a full disk.
func (s *Server) writeSecret(file string, line []byte) error {
	if text, _ := os.ReadFile(s.path(file)); bytes.Equal(bytes.TrimSpace(text), line) {
		return nil
	}
	if err := renameio.WriteFile(s.path(file), append(line, '\n'), 0o600); err != nil {
		return err
	}
	return files.SyncFolder(s.config.DataDir)
}
