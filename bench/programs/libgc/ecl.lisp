;; Lists, strings, bignums and a weak table, on two threads, with finalizers. Its last argument is
;; the scale. It mostly calls built-in functions, since ECL interprets what it loads.
(defvar *scale* (let ((*read-default-float-format* 'double-float))
                  (read-from-string (car (last (ext:command-args))))))
(defun scaled (count) (1+ (floor (* count *scale*))))

(defun tree (depth)
  (if (zerop depth) (list 1) (let ((half (tree (1- depth)))) (cons half (copy-tree half)))))

;; Every tenth key is kept, and must still have its value at the end.
(defun work (seed)
  (let ((table (make-hash-table :test 'eq :weakness :key)) (model (tree 7)) (kept '()) (sum 0))
    (dotimes (i (scaled 20000))
      (let ((key (list seed i)))
        (setf (gethash key table) (princ-to-string (expt (+ seed i) 9)))
        (when (zerop (mod i 10)) (push key kept))
        (incf sum (length (reverse (append (copy-tree model) (make-list 100)))))))
    (dolist (key kept sum)
      (incf sum (length (gethash key table))))))

(defvar *lasting* (loop repeat (scaled 400) collect (tree 11)))
(defvar *threads* (loop for seed in '(3 7) collect (mp:process-run-function "work" #'work seed)))
(format t "sums ~a~%" (mapcar #'mp:process-join *threads*))

;; A conservative collector may keep any few of these, so only "most" is printed.
(defvar *finalized* (make-array 1100 :initial-element nil))
(defun note (dead) (setf (aref *finalized* (aref dead 0)) (aref dead 1)))
(defun watch (object)
  (ext:set-finalizer object #'note)
  (ext:make-weak-pointer object))
(defvar *held* (loop for i from 1000 below 1100 collect (vector i (list :held))))
(defvar *to-held* (mapcar #'watch *held*))
(defvar *to-dropped* (loop for i below 1000 collect (watch (vector i (list :dropped)))))
(loop until (< (count nil *finalized*) 600) do (ext:gc t))
(format t "most finalized, and whole ~a~%"
        (every (lambda (tag) (or (null tag) (equal tag '(:dropped)))) *finalized*))
(format t "most cleared ~a~%" (< (count-if #'ext:weak-pointer-value *to-dropped*) 500))
(format t "held ~a~%" (count t (mapcar #'eq *held* (mapcar #'ext:weak-pointer-value *to-held*))))
(format t "lasting ~a~%" (count (tree 11) *lasting* :test #'equal))
