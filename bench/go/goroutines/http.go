package main

// The port of examples/http.c, which implements the same subset of HTTP.

import (
	"bytes"
	"log"
	"net"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"time"

	. "dusk/bench/workload"
)

type header struct {
	next        *header
	name, value string
}

type request struct {
	path        string
	headers     *header
	headerCount int
}

func parse(head []byte) *request {
	line, head, _ := bytes.Cut(head, []byte("\n"))
	line, isGet := bytes.CutPrefix(line, []byte("GET "))
	path, _, hasPath := bytes.Cut(line, []byte(" "))
	if !isGet || !hasPath {
		return nil
	}
	parsed := &request{path: string(path)}
	for len(head) > 0 {
		line, head, _ = bytes.Cut(head, []byte("\n"))
		line, hasReturn := bytes.CutSuffix(line, []byte("\r"))
		name, value, hasColon := bytes.Cut(line, []byte(":"))
		if !hasReturn || !hasColon {
			return nil
		}
		parsed.headers = &header{parsed.headers, string(name), string(bytes.TrimLeft(value, " \t"))}
		parsed.headerCount++
	}
	return parsed
}

func (r *request) requestsClose() bool {
	for header := r.headers; header != nil; header = header.next {
		if strings.EqualFold(header.name, "Connection") {
			return strings.EqualFold(header.value, "close")
		}
	}
	return false
}

func writeResponse(connection net.Conn, r *request) bool {
	const badRequest = "HTTP/1.1 400 Bad Request\r\nContent-Length: 0\r\n\r\n"
	const start = "HTTP/1.1 200 OK\r\nContent-Type: text/plain\r\n" +
		"X-Content-Type-Options: nosniff\r\nContent-Length: "
	if r == nil {
		connection.Write([]byte(badRequest))
		return false
	}
	body := append(append(make([]byte, 0, len(r.path)+32), r.path...), " came with "...)
	body = append(strconv.AppendInt(body, int64(r.headerCount), 10), " headers\n"...)
	reply := append(make([]byte, 0, len(start)+16+len(body)), start...)
	reply = append(append(strconv.AppendInt(reply, int64(len(body)), 10), "\r\n\r\n"...), body...)
	_, err := connection.Write(reply)
	return err == nil && !r.requestsClose()
}

func serve(connection net.Conn) {
	defer connection.Close()
	buffer := make([]byte, 4096)
	for used := 0; connection.SetDeadline(time.Now().Add(time.Minute)) == nil; {
		headerEnd := bytes.Index(buffer[:used], []byte("\r\n\r\n"))
		for headerEnd < 0 && used < len(buffer) {
			count, err := connection.Read(buffer[used:])
			if err != nil {
				return
			}
			used += count
			headerEnd = bytes.Index(buffer[:used], []byte("\r\n\r\n"))
		}
		var parsed *request
		if headerEnd >= 0 {
			parsed = parse(buffer[:headerEnd+2])
		}
		if !writeResponse(connection, parsed) {
			return
		}
		used = copy(buffer, buffer[headerEnd+4:used])
	}
}

func http(job *Job) uint64 {
	if job.Thread > 0 {
		return 0
	}
	listener, err := net.Listen("tcp4", "127.0.0.1:0")
	if err != nil {
		log.Fatal(err)
	}
	go func() {
		for {
			connection, err := listener.Accept()
			if err != nil {
				log.Fatal(err)
			}
			go serve(connection)
		}
	}()
	port := strconv.Itoa(listener.Addr().(*net.TCPAddr).Port)
	wrk := exec.Command("sh", "programs/wrk.sh", port, os.Args[2])
	wrk.Stdout, wrk.Stderr = os.Stdout, os.Stderr
	if err := wrk.Run(); err != nil {
		log.Fatal(err)
	}
	return 0
}

func init() { Add("http", http) }
