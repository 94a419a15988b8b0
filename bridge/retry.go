package bridge

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/cenkalti/backoff/v4"
)

// Retry runs attempt, and runs it again after each of the pauses for as long as retryable accepts its error.
// It returns the last attempt's error, also when the pauses run out or ctx ends.
func Retry(ctx context.Context, pauses backoff.BackOff, retryable func(error) bool, attempt func() error) error {
	var last error
	_ = backoff.Retry(func() error {
		last = attempt()
		if last != nil && !retryable(last) {
			return backoff.Permanent(last)
		}
		return last
	}, backoff.WithContext(pauses, ctx)) // It would give ctx's error in the place of the attempt's.
	return last
}

// Doubling returns endless pauses that grow from first to longest, give or take a tenth.
func Doubling(first, longest time.Duration) backoff.BackOff {
	return backoff.NewExponentialBackOff(backoff.WithInitialInterval(first), backoff.WithMaxInterval(longest),
		backoff.WithMultiplier(2), backoff.WithRandomizationFactor(0.1), backoff.WithMaxElapsedTime(0))
}

// Attempts returns the pauses for that many attempts in all.
func Attempts(count uint64, pause time.Duration) backoff.BackOff {
	return backoff.WithMaxRetries(backoff.NewConstantBackOff(pause), count-1)
}

// Matching accepts the errors that are, or wrap, target.
func Matching(target error) func(error) bool {
	return func(err error) bool { return errors.Is(err, target) }
}

// Pause waits for d, or until ctx ends.
func Pause(ctx context.Context, d time.Duration) error {
	if d > 0 {
		select {
		case <-time.After(d):
		case <-ctx.Done():
		}
	}
	return ctx.Err()
}

// Alongside runs work in a goroutine. stop cancels its context and waits for it.
func Alongside(ctx context.Context, work func(context.Context)) (stop func()) {
	ctx, cancel := context.WithCancel(ctx)
	var running sync.WaitGroup
	running.Go(func() { work(ctx) })
	return func() {
		cancel()
		running.Wait()
	}
}
