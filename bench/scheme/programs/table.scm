; A large table of records is built, and then they are replaced at random. Each takes 2 KiB.

(define (record n)
  (let next ((i 0) (fields '()))
    (if (= i 32) fields (next (+ i 1) (cons (vector n i fields n) fields)))))

(define (main steps live)
  (let* ((count (quotient live 2048)) (table (make-vector count)))
    (repeat count (lambda (i) (vector-set! table i (record i)) (tick) 0))
    (let next ((i 0) (seed 1) (checksum 0))
      (if (= i steps)
          checksum
          (let* ((slot (remainder seed count)) (old (vector-ref table slot)))
            (vector-set! table slot (record i))
            (tick)
            (next (+ i 1) (next-random seed) (mix checksum (vector-ref (car old) 0))))))))
