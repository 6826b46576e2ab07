;; Trees, strings and a weak table, on two threads, with a guardian. Its one argument is the scale.
(use-modules (ice-9 threads) (srfi srfi-1))

(define scale (string->number (cadr (command-line))))
(define (scaled count) (1+ (inexact->exact (floor (* count scale)))))

(define (tree depth)
  (if (zero? depth) (cons #f #f) (cons (tree (1- depth)) (tree (1- depth)))))
(define (nodes tree)
  (if (car tree) (+ 1 (nodes (car tree)) (nodes (cdr tree))) 1))

;; Every tenth key is kept, and must still have its value at the end.
(define (work seed)
  (let ((table (make-weak-key-hash-table)) (kept '()) (sum 0))
    (do ((i 0 (1+ i))) ((= i (scaled 60000)))
      (let ((key (list seed i)))
        (hashq-set! table key (string-append "value-" (number->string (* seed i))))
        (when (zero? (modulo i 10)) (set! kept (cons key kept)))
        (set! sum (+ sum (nodes (tree 6)) (apply + (map 1+ (iota 40)))
                     (inexact->exact (floor (* i 1.5)))))))
    (fold (lambda (key sum) (+ sum (string-length (hashq-ref table key)))) sum kept)))

(define lasting (list-tabulate (scaled 400) (lambda (i) (tree 11))))
(define threads (map (lambda (seed) (call-with-new-thread (lambda () (work seed)))) '(3 7)))
(format #t "sums ~a~%" (map join-thread threads))

;; A conservative collector may keep any few of these, so only "most" is printed.
(define guardian (make-guardian))
(define weak (make-weak-value-hash-table))
(define held (list-tabulate 100 (lambda (i) (vector 'held i))))
(for-each (lambda (object) (guardian object) (hashv-set! weak (- -1 (vector-ref object 1)) object))
          held)
(do ((i 0 (1+ i))) ((= i 1000))
  (guardian (vector "dropped" (number->string i)))
  (hashv-set! weak i (vector i)))
(define returned
  (let collect ((found '()))
    (let ((object (guardian)))
      (cond (object (collect (cons object found)))
            ((> (length found) 500) found)
            (else (gc) (collect found))))))
(format #t "most finalized, and whole ~a~%"
        (every (lambda (object)
                 (and (equal? (vector-ref object 0) "dropped")
                      (< (string->number (vector-ref object 1)) 1000)))
               returned))
(format #t "most cleared ~a~%" (< (count (lambda (i) (hashv-ref weak i)) (iota 1000)) 500))
(format #t "held ~a~%"
        (count (lambda (object) (eq? object (hashv-ref weak (- -1 (vector-ref object 1))))) held))
(format #t "lasting ~a~%" (apply + (map nodes lasting)))
