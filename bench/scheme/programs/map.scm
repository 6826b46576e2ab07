; A persistent search tree is updated by copying paths. A node is #(key value left right).

(define (put t key v)
  (cond ((null? t) (vector key v '() '()))
        ((< key (vector-ref t 0))
         (vector (vector-ref t 0) (vector-ref t 1) (put (vector-ref t 2) key v) (vector-ref t 3)))
        ((> key (vector-ref t 0))
         (vector (vector-ref t 0) (vector-ref t 1) (vector-ref t 2) (put (vector-ref t 3) key v)))
        (else (vector key v (vector-ref t 2) (vector-ref t 3)))))

(define (total t)
  (if (null? t) 0 (+ (vector-ref t 1) (total (vector-ref t 2)) (total (vector-ref t 3)))))

(define (main steps live)
  (let ((keys (quotient live 48)))
    (let next ((i 0) (seed 1) (t '()))
      (if (= i steps)
          (total t)
          (next (+ i 1) (next-random seed) (put t (remainder seed keys) i))))))
