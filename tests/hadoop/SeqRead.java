// Reads a SequenceFile of Hama's vectors with Hadoop's own reader, once for each line on stdin, and prints the seconds.
import java.io.DataInput;
import java.io.DataOutput;
import java.io.IOException;
import java.util.Scanner;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.io.IntWritable;
import org.apache.hadoop.io.SequenceFile;
import org.apache.hadoop.io.Writable;
import org.apache.hadoop.io.WritableName;

public class SeqRead {
  public static class Vector implements Writable {
    double[] entries;

    public void readFields(DataInput from) throws IOException {
      entries = new double[from.readInt()];
      for (int at = 0; at < entries.length; ++at) entries[at] = from.readDouble();
      from.readBoolean();
    }

    public void write(DataOutput to) throws IOException {
      throw new IOException("this benchmark writes nothing");
    }
  }

  public static void main(String[] arguments) throws IOException {
    WritableName.setName(Vector.class, "org.apache.hama.commons.io.VectorWritable");
    var settings = new Configuration();
    for (var requests = new Scanner(System.in); requests.hasNextLine(); requests.nextLine()) {
      long start = System.nanoTime();
      try (var reader = new SequenceFile.Reader(settings, SequenceFile.Reader.file(new Path(arguments[0])))) {
        var key = new IntWritable();
        var vector = new Vector();
        while (reader.next(key, vector)) {}
      }
      System.out.println((System.nanoTime() - start) / 1e9);
    }
  }
}
