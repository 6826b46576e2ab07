import java.io.IOException;
import java.util.Map;
import java.util.function.ToLongFunction;

/** The Java port of workload.c. Time and CPU exclude JVM start-up and the warm-up. */
final class Main {
    private static final int WARM_UP_COUNT = 3;
    private static final double WARM_UP_SCALE = 0.2;
    private static final long WARM_UP_LIVE_BYTES = 16 << 20;
    private static final Map<String, ToLongFunction<Job>> WORKLOADS = Map.of(
        "trees", Tree::run, "cache", Cache::run, "persistent", Persistent::run,
        "service", Service::run, "messages", Messages::run, "forest", Forest::run);

    private Main() {
    }

    public static void main(String[] args) throws InterruptedException, IOException {
        Thread.setDefaultUncaughtExceptionHandler((thread, failure) -> {
            try {
                failure.printStackTrace();
            } finally {
                Runtime.getRuntime().halt(1);
            }
        });
        if (args.length != 4 || !WORKLOADS.containsKey(args[0])) {
            throw new IllegalArgumentException("expected WORKLOAD SCALE THREADS LIVE_MIB");
        }
        ToLongFunction<Job> workload = WORKLOADS.get(args[0]);
        double scale = Double.parseDouble(args[1]);
        int threads = Integer.parseInt(args[2]);
        long liveBytes = Long.parseLong(args[3]) << 20;

        for (int i = 0; i < WARM_UP_COUNT; i++) {
            long warmUpBytes = Math.min(liveBytes, WARM_UP_LIVE_BYTES);
            new Run(Math.min(scale, WARM_UP_SCALE), threads, warmUpBytes, true).execute(workload);
        }
        Run.getCpuTimeNs(); // the first call loads classes
        System.gc();

        Run run = new Run(scale, threads, liveBytes, false);
        long cpu = Run.getCpuTimeNs();
        long start = System.nanoTime();
        long checksum = run.execute(workload);
        long time = System.nanoTime() - start;
        cpu = Run.getCpuTimeNs() - cpu;
        run.printCycles();
        System.out.println("time " + time + "\nCPU " + cpu);
        System.out.println("checksum " + Long.toUnsignedString(checksum));
        if (run.schedules[0] != null) {
            Schedule.writeRecord(run);
        }
    }
}
