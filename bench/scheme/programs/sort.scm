; Merge sort on lists of random numbers. The latest results are kept.

(define count 10000)

(define (numbers n seed) (if (= n 0) '() (cons seed (numbers (- n 1) (next-random seed)))))

(define (merge a b)
  (cond ((null? a) b)
        ((null? b) a)
        ((< (car b) (car a)) (cons (car b) (merge a (cdr b))))
        (else (cons (car a) (merge (cdr a) b)))))

(define (merge-pairs runs)
  (if (or (null? runs) (null? (cdr runs)))
      runs
      (cons (merge (car runs) (car (cdr runs))) (merge-pairs (cdr (cdr runs))))))

(define (sort items)
  (let next ((runs (map list items)))
    (if (null? (cdr runs)) (car runs) (next (merge-pairs runs)))))

(define (main steps live)
  (let ((kept (make-vector (+ 1 (quotient live (* count 16))))))
    (repeat steps
            (lambda (i)
              (let ((sorted (sort (numbers count (+ i 1)))))
                (vector-set! kept (remainder i (vector-length kept)) sorted)
                (+ (car sorted) (caddr sorted)))))))
