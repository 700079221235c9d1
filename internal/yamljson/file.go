package yamljson

import (
	"errors"
	"io"
	"io/fs"
	"os"
)

// ReadFile reads a regular file of at most MaxBytes. Like those of package os,
// its errors are of type *fs.PathError.
func ReadFile(path string) ([]byte, error) {
	// Opening a FIFO would wait for a writer, so look first.
	info, err := os.Stat(path)
	if err != nil {
		return nil, err
	}
	return read(path, info, func() (io.ReadCloser, error) { return os.Open(path) })
}

// ReadFS is ReadFile in a file system.
func ReadFS(fsys fs.FS, name string) ([]byte, error) {
	info, err := fs.Stat(fsys, name)
	if err != nil {
		return nil, err
	}
	return read(name, info, func() (io.ReadCloser, error) { return fsys.Open(name) })
}

func read(path string, info fs.FileInfo, open func() (io.ReadCloser, error)) ([]byte, error) {
	refuse := func(cause error) ([]byte, error) { return nil, &fs.PathError{Op: "read", Path: path, Err: cause} }
	if !info.Mode().IsRegular() {
		return refuse(errors.New("not a regular file"))
	}
	if info.Size() > MaxBytes {
		return refuse(errTooLarge)
	}
	file, err := open()
	if err != nil {
		return nil, err
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(file, MaxBytes+1))
	if err != nil {
		return refuse(Cause(err))
	}
	if len(data) > MaxBytes {
		return refuse(errTooLarge)
	}
	return data, nil
}

// Cause strips the operation and the path from a file's error, for a message
// that names the file already.
func Cause(err error) error {
	if failure, ok := errors.AsType[*fs.PathError](err); ok {
		return failure.Err
	}
	return err
}
