package telemetry_test

import (
	"testing"

	"github.com/toolgw/toolgw/internal/testkit"
)

func TestMain(m *testing.M) { testkit.Main(m) }
