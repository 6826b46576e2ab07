; Symbolic differentiation. Almost nothing survives.

(define (derive e)
  (cond ((not (pair? e)) (if (eq? e 'x) 1 0))
        ((eq? (car e) '+) (cons '+ (map derive (cdr e))))
        (else
         (let ((u (car (cdr e))) (v (car (cdr (cdr e)))))
           (list '+ (list '* (derive u) v) (list '* u (derive v)))))))

(define (main steps live)
  (repeat steps
          (lambda (i) (length (derive (derive (list '+ '(* 3 (* x x)) '(* a (* x x)) '(* b x) i)))))))
