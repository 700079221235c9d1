package console

import (
	"math"
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/toolgw/toolgw/connectors"
	"github.com/toolgw/toolgw/internal/telemetry"
)

func TestQuantilesAreWithinAQuarterOfTheTruth(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var counted tally
		var durations []time.Duration
		for _, exponent := range rapid.SliceOfN(rapid.Float64Range(4.6, 11.3), 1, 200).Draw(t, "exponents") {
			d := time.Duration(math.Pow(10, exponent)) // from 40 µs to 200 s
			counted.add(bucketOf(d), false)
			durations = append(durations, d)
		}
		slices.Sort(durations)
		for _, q := range []float64{.5, .95, .99} {
			exact := durations[int(math.Ceil(q*float64(len(durations))))-1]
			if got := counted.quantile(q); (got - exact).Abs() > exact/4 {
				t.Fatalf("quantile %v is %v, and was estimated as %v", q, exact, got)
			}
		}
	})
}

func TestEveryDurationHasABucket(t *testing.T) {
	for d, want := range map[time.Duration]int{-time.Second: 0, 0: 0, time.Hour: bucketCount - 1, math.MaxInt64: bucketCount - 1} {
		if got := bucketOf(d); got != want {
			t.Errorf("%v is in bucket %d, want %d", d, got, want)
		}
	}
}

func TestCallsLeaveAWindowAsTimePasses(t *testing.T) {
	began := time.Now()
	r := newRates(began)
	for at, reason := range map[time.Duration]connectors.Reason{
		time.Second: "", 2 * time.Second: connectors.UpstreamError, 3 * time.Second: telemetry.Cancelled, 7 * time.Second: "",
	} {
		r.add(&telemetry.Call{Tool: "orders", Began: began.Add(at), Duration: time.Millisecond, Reason: reason})
	}
	chart := r.read(r.chart, 0, began.Add(8*time.Second))
	if len(chart.Steps) != 2 || chart.Steps[0].PerSecond != 3./5 || chart.Steps[1].PerSecond != 1./3 || chart.PerSecond != 4./8 || chart.Failures != 1 {
		t.Errorf("after 8 s the chart is %+v", chart)
	}

	// This call takes over the slot of the first ones.
	r.add(&telemetry.Call{Tool: "orders", Began: began.Add(301 * time.Second)})
	for _, c := range []struct {
		window int
		at     time.Duration
		want   uint32
	}{{0, 302 * time.Second, 1}, {0, 11 * time.Minute, 0}, {1, 11 * time.Minute, 5}, {1, 61 * time.Minute, 1}} {
		if got := r.read(r.tools["orders"], c.window, began.Add(c.at)).Calls; got != c.want {
			t.Errorf("window %s has %d calls at %v, want %d", windows[c.window].name, got, c.at, c.want)
		}
	}
}

func TestIdleToolsMakeRoomForOthers(t *testing.T) {
	began := time.Now()
	r := newRates(began)
	for _, tool := range toolNames(trackedTools + 10) {
		r.add(&telemetry.Call{Tool: tool, Began: began})
	}
	if total := r.read(r.total, 0, began).Calls; len(r.tools) != trackedTools || total != trackedTools+10 {
		t.Errorf("%d tools are tracked, with %d calls in all", len(r.tools), total)
	}
	r.add(&telemetry.Call{Tool: "late", Began: began.Add(2 * time.Hour)})
	if len(r.tools) != 1 || r.tools["late"] == nil {
		t.Errorf("two hours later %d tools are tracked", len(r.tools))
	}
}
