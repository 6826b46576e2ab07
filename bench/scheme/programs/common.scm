; What every program may use.

(define (mix checksum n) (remainder (+ (* checksum 31) n) 1000000007))

(define (next-random seed) (remainder (* seed 48271) 2147483647))

; Mixes (step i) for each i under the count.
(define (repeat count step)
  (let next ((i 0) (checksum 0))
    (if (= i count) checksum (next (+ i 1) (mix checksum (step i))))))
