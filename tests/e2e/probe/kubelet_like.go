// An HTTP probe on Go's own client, set up as the kubelet sets up its prober.
// It takes drainit's command line: probe [--timeout DURATION] URL
package main

import (
	"errors"
	"flag"
	"io"
	"log"
	"net/http"
	"os"
	"time"
)

func stayOnHost(next *http.Request, earlier []*http.Request) error {
	switch {
	case next.URL.Hostname() != earlier[0].URL.Hostname():
		return http.ErrUseLastResponse
	case len(earlier) > 9:
		return errors.New("too many redirects")
	}
	return nil
}

func main() {
	options := flag.NewFlagSet("probe", flag.ExitOnError)
	timeout := options.Duration("timeout", time.Second, "")
	options.Parse(os.Args[2:])

	client := http.Client{
		Transport:     &http.Transport{DisableKeepAlives: true, DisableCompression: true},
		CheckRedirect: stayOnHost,
		Timeout:       *timeout,
	}
	reply, err := client.Get(options.Arg(0))
	if err == nil {
		_, err = io.ReadAll(io.LimitReader(reply.Body, 10240))
	}
	if err != nil {
		log.Fatal(err)
	}
	if reply.StatusCode < 200 || reply.StatusCode > 399 {
		log.Fatal(reply.Status)
	}
}
