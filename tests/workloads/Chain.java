import java.util.Random;
import java.util.function.IntUnaryOperator;
import java.util.zip.Deflater;

/** A known call chain whose second leaf is zlib, through JNI: java Chain SECONDS */
public class Chain {
    static final byte[] INPUT = new byte[16384];
    static final byte[] OUTPUT = new byte[32768];
    static final Deflater DEFLATER = new Deflater();

    static int wl_leaf(int round) {
        int sum = 0;
        for (int i = 0; i < 200000; i++) sum = sum * 31 + (i ^ round);
        return sum;
    }

    static int wl_native() {
        DEFLATER.reset();
        DEFLATER.setInput(INPUT);
        DEFLATER.finish();
        return DEFLATER.deflate(OUTPUT);
    }

    static int wl_middle(int round) {
        return wl_leaf(round) + wl_native();
    }

    static int wl_outer(int round) {
        return wl_middle(round) + 1;
    }

    public static void main(String[] arguments) {
        IntUnaryOperator work = round -> wl_outer(round);
        long end = System.nanoTime() + (long) (Double.parseDouble(arguments[0]) * 1e9);
        new Random(1).nextBytes(INPUT);
        System.out.println("started");
        for (int sum = 0; System.nanoTime() < end; ) sum += work.applyAsInt(sum);
    }
}
