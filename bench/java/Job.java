import java.util.Arrays;

/** One thread's share of a workload. The Java port of workload.h. */
final class Job {
    final int thread;
    final Run run;
    private long random;

    Job(int thread, Run run) {
        this.thread = thread;
        this.run = run;
        random = (thread + 1) * 0x9e3779b97f4a7c15L;
    }

    /** Returns this job's share of total steps, multiplied by the scale. */
    long countSteps(long total) {
        return (long) (total * run.scale) / run.threads + 1;
    }

    /** Returns the number of size-byte items in this job's share of the live heap. */
    int countItems(int size) {
        return Math.toIntExact(Math.max(1, run.liveBytes / run.threads / size));
    }

    /** Returns a uniform value in [0, limit). */
    int random(int limit) {
        random = random * 6364136223846793005L + 1442695040888963407L;
        return (int) ((random >>> 32) * limit >>> 32);
    }

    /** Returns bytes equal to tag modulo 8, with a length in [minSize, minSize * 2^octaves). */
    byte[] randomText(int minSize, int octaves, long tag) {
        int low = minSize << random(octaves);
        return newText(low + ((int) (random >>> 28) & (low - 1)), tag);
    }

    static byte[] newText(int length, long tag) {
        byte[] text = new byte[length];
        Arrays.fill(text, (byte) (tag & 7));
        return text;
    }

    static long sumEnds(byte[] text) {
        return text[0] + text[text.length - 1];
    }

    static long mix(long checksum, long value) {
        return checksum * 1000003 + value;
    }
}
