import java.io.IOException;
import java.io.Writer;
import java.lang.ref.Reference;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.Semaphore;
import java.util.function.IntToLongFunction;
import java.util.stream.LongStream;

/** The schedule of one thread. The Java port of gc/schedule.c. */
final class Schedule {
    private static final long DURATION_SECONDS = 3;
    private static final long MIN_GAP_NS = 5000;
    private static final long WARM_UP_RATE = 20000;
    private static final Semaphore IDLE_SEMAPHORE = new Semaphore(0);

    private final Job job;
    private final double intervalNs;
    private final long[] starts;
    private final long[] ends;
    private final LongStream.Builder gaps = LongStream.builder();
    private long start;

    private Schedule(Job job) {
        long rate = job.run.warmUp ? WARM_UP_RATE : getSetting("BENCH_RATE");
        if (rate <= 0) {
            throw new IllegalArgumentException("BENCH_RATE must be above 0");
        }
        this.job = job;
        intervalNs = 1e9 / rate;
        starts = new long[Math.toIntExact(job.countSteps(DURATION_SECONDS * rate))];
        ends = new long[starts.length];
    }

    private static int getSetting(String name) {
        return Integer.parseInt(System.getenv().getOrDefault(name, "0"));
    }

    /** Uses reflection, so that the other ports also run on a JDK without virtual threads. */
    private static int park(int count) {
        CountDownLatch starting = new CountDownLatch(count);
        Runnable parked = () -> {
            starting.countDown();
            IDLE_SEMAPHORE.acquireUninterruptibly();
        };
        try {
            for (int i = 0; i < count; i++) {
                Thread.class.getMethod("startVirtualThread", Runnable.class).invoke(null, parked);
            }
            starting.await();
        } catch (ReflectiveOperationException | InterruptedException failure) {
            throw new IllegalStateException("cannot park virtual threads", failure);
        }
        return count;
    }

    private long due(int request) {
        return start + (long) (((long) request * job.run.threads + job.thread + 1) * intervalNs);
    }

    private long waitUntil(long since, long due) {
        for (long last = since; ; ) {
            long now = System.nanoTime();
            if (now - last >= MIN_GAP_NS) {
                gaps.add(last).add(now);
            }
            if (now >= due) {
                return now;
            }
            last = now;
        }
    }

    private long serveAll(IntToLongFunction serve) {
        long checksum = 0;
        start = System.nanoTime();
        for (int i = 0; i < starts.length; i++) {
            starts[i] = waitUntil(i == 0 ? start : ends[i - 1], due(i));
            checksum = Job.mix(checksum, serve.applyAsLong(i));
            ends[i] = System.nanoTime();
        }
        return checksum;
    }

    static long runRequests(Job job, IntToLongFunction serve) {
        Run run = job.run;
        run.schedules[job.thread] = new Schedule(job);
        run.waitForBarrier();
        if (job.thread == 0) {
            if (!run.warmUp) {
                System.out.println("parked " + park(getSetting("BENCH_PARKED")));
            }
            System.gc();
            run.resetCycleCount();
            run.scheduleCpuNs = -Run.getCpuTimeNs();
        }
        run.waitForBarrier();
        long checksum = run.schedules[job.thread].serveAll(serve);
        run.waitForBarrier();
        if (job.thread == 0) {
            run.scheduleCpuNs += Run.getCpuTimeNs();
        }
        Reference.reachabilityFence(serve);
        return checksum;
    }

    private void write(Writer record) throws IOException {
        record.write("thread " + start + "\n");
        for (int i = 0; i < starts.length; i++) {
            record.write("request " + due(i) + " " + starts[i] + " " + ends[i] + "\n");
        }
        long[] times = gaps.build().toArray();
        for (int i = 0; i < times.length; i += 2) {
            record.write("gap " + times[i] + " " + times[i + 1] + "\n");
        }
    }

    static void writeRecord(Run run) throws IOException {
        Path path = Path.of(System.getenv().getOrDefault("BENCH_RECORD", "/dev/null"));
        try (Writer record = Files.newBufferedWriter(path)) {
            record.write("cpu " + run.scheduleCpuNs + "\n");
            for (Schedule schedule : run.schedules) {
                schedule.write(record);
            }
        }
    }
}
