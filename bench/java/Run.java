import com.sun.management.OperatingSystemMXBean;
import java.lang.management.GarbageCollectorMXBean;
import java.lang.management.ManagementFactory;
import java.util.Map;
import java.util.concurrent.Phaser;
import java.util.function.ToLongFunction;
import java.util.stream.Collectors;

/** One run of a workload, over all its threads. */
final class Run {
    final double scale;
    final int threads;
    final long liveBytes;
    final boolean warmUp;
    final Schedule[] schedules;
    long scheduleCpuNs;
    private final Phaser barrier;
    private Map<String, Long> baselineCycles = countCycles();

    Run(double scale, int threads, long liveBytes, boolean warmUp) {
        this.scale = scale;
        this.threads = threads;
        this.liveBytes = liveBytes;
        this.warmUp = warmUp;
        schedules = new Schedule[threads];
        barrier = new Phaser(threads);
    }

    /** Runs the workload on every thread, and returns the checksum. */
    long execute(ToLongFunction<Job> workload) throws InterruptedException {
        long[] checksums = new long[threads];
        Thread[] workers = new Thread[threads];
        for (int i = 0; i < threads; i++) {
            int thread = i;
            workers[i] =
                new Thread(() -> checksums[thread] = workload.applyAsLong(new Job(thread, this)));
            workers[i].start();
        }
        long checksum = 0;
        for (int i = 0; i < threads; i++) {
            workers[i].join();
            checksum = Job.mix(checksum, checksums[i]);
        }
        return checksum;
    }

    /** Blocks until every thread has called it. */
    void waitForBarrier() {
        barrier.arriveAndAwaitAdvance();
    }

    static long getCpuTimeNs() {
        return ManagementFactory.getPlatformMXBean(OperatingSystemMXBean.class).getProcessCpuTime();
    }

    void printCycles() {
        Map<String, Long> cycles = countCycles();
        cycles.replaceAll((mode, count) -> count - baselineCycles.get(mode));
        System.out.println("cycles " + cycles.values().stream().mapToLong(count -> count).sum());
        cycles.forEach((mode, count) -> System.out.println("mode " + count + " " + mode));
    }

    void resetCycleCount() {
        baselineCycles = countCycles();
    }

    /** Excludes the beans with which ZGC and G1 count the pauses within concurrent cycles. */
    private static Map<String, Long> countCycles() {
        return ManagementFactory.getGarbageCollectorMXBeans().stream()
            .filter(bean -> !bean.getName().matches(".*(Pauses|Concurrent GC)"))
            .collect(Collectors.toMap(
                GarbageCollectorMXBean::getName, GarbageCollectorMXBean::getCollectionCount));
    }
}
